#include "generator/formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace gpuassay::generator {
namespace {

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

template <class Argument>
std::string printed_by_host(const std::string& format, Argument argument) {
  std::array<char, 128> text{};
  std::snprintf(text.data(), text.size(), ("%" + format).c_str(), argument);
  return text.data();
}

// The digit before the point may be any but 0, so a number has four spellings.
std::string hexadecimal_pattern(const std::string& format, double value) {
  if (value == 0) return printed_by_host(format, value);
  const std::size_t point = format.find('.');
  const int precision = std::stoi(format.substr(point + 1));
  const std::size_t end_of_flags = format.find_first_not_of("-+ ");
  const std::string flags = format.substr(0, end_of_flags);
  const std::string padding = (is_among('-', flags) ? "-" : "") + format.substr(end_of_flags, point - end_of_flags);
  const char* sign = value < 0 ? "-" : is_among('+', flags) ? "+" : is_among(' ', flags) ? " " : "";
  std::vector<std::string> spellings;
  for (int exponent = std::ilogb(value) - 3; exponent <= std::ilogb(value); ++exponent) {
    const std::string digits =
        fmt::format("{:x}", static_cast<Word>(std::ldexp(std::abs(value), 4 * precision - exponent)));
    std::string text = fmt::format("{}0x{}.{}p{:+}", sign, digits[0], digits.substr(1), exponent);
    if (format.back() == 'A') std::ranges::transform(text, text.begin(), ::toupper);
    spellings.push_back(printed_by_host(padding + "s", text.c_str()));
  }
  return fmt::format("@({})", fmt::join(spellings, "|"));
}

}  // namespace

bool is_conversion_of_real(char letter) {
  return is_among(letter, "fFeEgGaA");
}

bool is_text_free(char letter) {
  return is_among(letter, "aAp");
}

std::string draw_format(char letter, Dice& dice) {
  std::string text;
  for (const auto& [flag, letters] : {std::pair('-', "diouxXcsfFeEgGaAp"),
                                      {'+', "difFeEgGaA"},
                                      {' ', "difFeEgGaA"},
                                      {'#', "oxXfFeE"},
                                      {'0', "diouxXfFeE"}}) {
    if (is_among(letter, letters) && dice.chance(15)) text += flag;
  }
  if (dice.coin()) text += std::to_string(dice.between(1, 24));
  if (is_among(letter, "eEgG")) {
    text += fmt::format(".{}", dice.between(8, 10));
  } else if (is_among(letter, "aA")) {
    text += fmt::format(".{}", dice.between(4, 9));
  } else if (!is_among(letter, "cp") && dice.chance(25)) {
    text += fmt::format(".{}", dice.between(is_among(letter, "fF") ? 3 : 1, 9));
  }
  return text + letter;
}

std::string format_field(const std::string& format, Integer value) {
  const char letter = format.back();
  const double real = static_cast<double>(value) / 8;
  if (letter == 'p') return "+([!|])";
  if (letter == 's') return printed_by_host(format, "some text");
  if (letter == 'c') return printed_by_host(format, static_cast<int>('a' + (value & 15)));
  if (is_among(letter, "aA")) return hexadecimal_pattern(format, real);
  if (is_conversion_of_real(letter)) return printed_by_host(format, real);
  return printed_by_host(format.substr(0, format.size() - 1) + "ll" + letter, static_cast<Word>(value));
}

}  // namespace gpuassay::generator
