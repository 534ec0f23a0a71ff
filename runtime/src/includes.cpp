#include "includes.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "cache_folder.hpp"

namespace gpuassay::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 4> unpredictable_words{"__has_include", "__DATE__", "__TIME", "include_next"};

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

bool is_unpredictable(std::string_view text) {
  return std::any_of(unpredictable_words.begin(), unpredictable_words.end(),
                     [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

// Takes in every file that a name could mean, whatever the compiler's search order and the conditions around it.
class Collector {
 public:
  explicit Collector(std::vector<fs::path> folders) : folders_(std::move(folders)) {}

  /// False if the text is unpredictable.
  bool scan(std::string_view text, const fs::path& own_folder) {
    if (is_unpredictable(text)) return false;
    constexpr std::string_view directive = "include";
    for (std::size_t at = text.find('#'); at != std::string_view::npos; at = text.find('#', at + 1)) {
      std::string_view rest = skip_blanks(text.substr(at + 1));
      if (rest.starts_with("/*") || rest.starts_with('\\')) return false;
      if (!rest.starts_with(directive)) continue;
      rest = skip_blanks(rest.substr(directive.size()));
      if (!rest.starts_with('"') && !rest.starts_with('<')) return false;
      if (!add(rest.substr(1, rest.find_first_of("\">\n", 1) - 1), own_folder)) return false;
    }
    return true;
  }

  const std::string& contents() const { return contents_; }

 private:
  bool add(std::string_view name, const fs::path& own_folder) {
    if (!add_file(own_folder / name)) return false;
    return std::all_of(folders_.begin(), folders_.end(), [&](const auto& folder) { return add_file(folder / name); });
  }

  bool add_file(const fs::path& file) {
    std::error_code missing;
    const fs::path real = fs::canonical(file, missing);
    if (missing || !seen_.insert(real).second) return true;
    const std::string text = read_file(real).value_or("");
    contents_ += real.string() + '\0' + text + '\0';
    return scan(text, file.parent_path());
  }

  std::vector<fs::path> folders_;
  std::set<fs::path> seen_;
  std::string contents_;
};

}  // namespace

std::optional<std::string> collect_includes(const backend::Source& source) {
  std::vector<fs::path> folders(source.options.include_dirs.begin(), source.options.include_dirs.end());
  folders.emplace_back(".");
  for (const std::string& flag : source.options.flags) {
    if (flag.find("-I") != std::string::npos || flag.find("include") != std::string::npos) return std::nullopt;
    if (is_unpredictable(flag)) return std::nullopt;
  }
  Collector collector(std::move(folders));
  if (!collector.scan(source.text, ".")) return std::nullopt;
  return collector.contents();
}

}  // namespace gpuassay::detail
