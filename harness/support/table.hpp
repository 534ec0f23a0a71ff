#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gpuassay::support {

enum class Tone : std::uint8_t { plain, heading, good, notable, bad };

/// The text in a tone's colour, if there is to be `colour`.
std::string paint(const std::string& text, Tone tone, bool colour);

struct Cell {
  std::string text;
  Tone tone = Tone::plain;
};

using Row = std::vector<Cell>;

/// Rows as lines, with their columns lined up.
std::string format_table(const std::vector<Row>& rows, bool colour);

}  // namespace gpuassay::support
