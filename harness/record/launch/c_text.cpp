#include "launch/c_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

namespace gpuassay::launch {

// Octal escapes keep a driver's text from ending it, or from making a trigraph.
std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char byte : text) {
    const bool is_plain = byte >= ' ' && byte <= '~' && (byte != '?' || !literal.ends_with('?'));
    if (byte == '"' || byte == '\\') literal += '\\';
    literal += byte == '\n' ? "\\n"
               : is_plain   ? std::string(1, static_cast<char>(byte))
                            : fmt::format("\\{:03o}", byte);
  }
  return literal + "\"";
}

std::string lay_out(const std::vector<std::string>& pieces, std::size_t usual, std::size_t most_lines) {
  const std::size_t per_line = std::max(usual, (pieces.size() + most_lines - 1) / most_lines);
  std::string text;
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    text += (index % per_line == 0 ? "\n    " : " ") + pieces[index];
  }
  return text;
}

std::string fill(const std::string& pattern, const std::map<std::string, bool>& tags,
                 const std::map<std::string, std::string>& values) {
  std::string text;
  std::istringstream lines(pattern);
  for (std::string line; std::getline(lines, line); text += "\n") {
    while (line.starts_with('[') && !tags.at(line.substr(1, line.find(']') - 1))) {
      std::getline(lines, line);
    }
    std::istringstream parts(line.starts_with('[') ? line.substr(line.find(']') + 1) : line);
    bool is_name = false;
    for (std::string part; std::getline(parts, part, '@'); is_name = !is_name) {
      text += is_name ? values.at(part) : part;
    }
  }
  return text;
}

}  // namespace gpuassay::launch
