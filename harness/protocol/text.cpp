#include "protocol/text.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <charconv>

namespace gpuassay::protocol {
namespace {

bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0) == 0x80;
}

// The length of the character at the start of `text`, or 0 if it is not valid.
std::size_t character_length(std::string_view text) {
  constexpr std::array<char32_t, 5> smallest{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7F >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  const bool forbidden = (code >= 0xD800 && code < 0xE000) || code == 0xFFFE || code == 0xFFFF || code > 0x10FFFF;
  return code < smallest[length] || forbidden ? 0 : length;
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    valid += length == 0 ? "\xEF\xBF\xBD" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return valid;
}

std::string clean_text(std::string_view text) {
  const std::string valid = valid_utf8(text);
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

std::string shortened(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  while (most > 0 && is_continuation(text[most])) {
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

}  // namespace gpuassay::protocol
