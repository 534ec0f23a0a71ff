#include "support/toml_text.hpp"

#include <fmt/core.h>

#include <cstring>
#include <sstream>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace gpuassay::support {
namespace {

// Each dot in a key nests a table, and the parser bounds only the nesting of values.
constexpr std::size_t most_dots = 256;

}  // namespace

bool has_few_dots(std::string_view line) {
  std::size_t dots = 0;
  for (std::size_t dot = line.find('.'); dot != std::string::npos; dot = line.find('.', dot + 1)) {
    // No key has a comma after its digits, and a list of floats does.
    const std::size_t next = line.find_first_not_of("0123456789eE+-_ ", dot + 1);
    if (next == std::string::npos || line[next] != ',') ++dots;
  }
  return dots <= most_dots;
}

std::string read_toml_text(const std::filesystem::path& file, std::size_t most_bytes) {
  const std::optional<std::string> contents = read_file(file, most_bytes);
  if (!contents && errno == EFBIG)
    throw UsageError(fmt::format("{} is over the limit of {}", file.string(), format_bytes(most_bytes)));
  if (!contents) throw UsageError(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  const std::string& text = *contents;
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || text.find('\0') != std::string::npos)
    throw UsageError(fmt::format("{}:1: this is UTF-16 or not text at all; save it as UTF-8", file.string()));
  std::istringstream lines(text);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (!has_few_dots(line))
      throw UsageError(fmt::format("{}:{}: a line may have at most {} dots", file.string(), number, most_dots));
  }
  return text;
}

}  // namespace gpuassay::support
