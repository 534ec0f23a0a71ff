#include "support/text.hpp"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <charconv>

namespace gpuassay::support {

std::string valid_utf8(std::string_view text) {
  std::string valid;
  for (std::size_t bad = 0; (bad = utf8::find_invalid(text)) != std::string_view::npos; text.remove_prefix(bad + 1)) {
    valid.append(text.substr(0, bad)).append("\uFFFD");
  }
  return valid.append(text);
}

std::string clean_text(std::string_view text) {
  // XML forbids these two characters, so their bytes count as invalid.
  constexpr std::string_view invalid = "\uFFFD\uFFFD\uFFFD";
  const std::string valid = replaced(replaced(valid_utf8(text), "\uFFFE", invalid), "\uFFFF", invalid);
  std::string clean;
  for (std::size_t at = 0; at < valid.size(); ++at) {
    const auto byte = static_cast<unsigned char>(valid[at]);
    // U+0080 to U+009F are control characters too, and terminals obey some.
    if (byte == 0xC2 && static_cast<unsigned char>(valid[at + 1]) < 0xA0) {
      clean += fmt::format("\\x{:02x}", static_cast<unsigned char>(valid[++at]));
    } else if ((byte < 0x20 && byte != '\n' && byte != '\t') || byte == 0x7F) {
      clean += fmt::format("\\x{:02x}", byte);
    } else {
      clean += valid[at];
    }
  }
  return clean;
}

std::string printable_name(std::string_view text) {
  return replaced(replaced(clean_text(text), "\n", " "), "\t", " ");
}

std::string replaced(std::string_view text, std::string_view part, std::string_view with) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(part)) != std::string_view::npos; text.remove_prefix(at + part.size())) {
    result.append(text.substr(0, at)).append(with);
  }
  return result.append(text);
}

std::string shortened(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xC0) == 0x80) {
    --most;
  }
  return std::string(text.substr(0, most)) + "...";
}

std::string first_line(std::string_view text, std::size_t most) {
  return shortened(text.substr(0, text.find('\n')), most);
}

std::optional<std::uint64_t> whole_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string shell_quoted(const std::string& word) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_-+=:,./@%").find(letter) != std::string_view::npos;
  };
  return !word.empty() && std::ranges::all_of(word, is_plain) ? word : "'" + replaced(word, "'", "'\\''") + "'";
}

}  // namespace gpuassay::support
