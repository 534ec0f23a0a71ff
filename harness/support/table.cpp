#include "support/table.hpp"

#include <algorithm>
#include <array>

namespace gpuassay::support {
namespace {

constexpr std::size_t column_gap = 2;

std::size_t width_of(const std::string& text) {
  return std::count_if(text.begin(), text.end(), [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string paint(const std::string& text, Tone tone, bool colour) {
  constexpr std::array codes{"", "1", "32", "33", "1;31"};
  if (!colour || tone == Tone::plain) return text;
  return std::string("\x1b[") + codes.at(static_cast<std::size_t>(tone)) + "m" + text + "\x1b[0m";
}

std::string format_table(const std::vector<Row>& rows, bool colour) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(row[column].text));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += paint(row[column].text, row[column].tone, colour);
      line.append(widths[column] - width_of(row[column].text) + column_gap, ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace gpuassay::support
