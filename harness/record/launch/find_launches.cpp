#include <fmt/core.h>

#include "launch/file.hpp"
#include "launch/manifest.hpp"
#include "support/errors.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::launch {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_entries = 100'000;

bool is_toml(const fs::path& path) {
  return support::matches(".[Tt][Oo][Mm][Ll]", path.extension().string());
}

std::string name_of(fs::path relative) {
  return "launch/" + support::printable_name(relative.replace_extension().string());
}

}  // namespace

bool holds_launches(const fs::path& path) {
  std::error_code missing;
  return is_toml(path) || fs::is_directory(path, missing);
}

std::map<std::string, fs::path> find_launches(const fs::path& path) {
  if (std::error_code missing; !fs::is_directory(path, missing)) return {{name_of(path.filename()), path}};
  require_known_format(path);
  std::map<std::string, fs::path> found;
  std::size_t entries = 0;
  for (fs::recursive_directory_iterator entry(path), end; entry != end; ++entry) {
    if (++entries > most_entries)
      throw support::UsageError(fmt::format("{} holds more than {} files", path.string(), most_entries));
    // Editors and archivers leave hidden files of their own.
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (is_toml(entry->path()) && !entry->is_directory()) {
      const auto [place, is_new] = found.emplace(name_of(entry->path().lexically_relative(path)), entry->path());
      if (!is_new) throw support::UsageError(fmt::format("two files in {} give {}", path.string(), place->first));
    }
  }
  if (found.empty()) throw support::UsageError(path.string() + " holds no launch, which is a file that ends in .toml");
  return found;
}

}  // namespace gpuassay::launch
