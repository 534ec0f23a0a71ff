#pragma once

// What memory must hold, as a few pieces of one endless stream of noise. So a buffer of gigabytes costs the model no
// more than a small one, and a reproducer needs no data.

#include <cstdint>
#include <map>
#include <string_view>

namespace gpuassay::sequences {

using Word = std::uint64_t;

/// sequence.c.in has the same function.
inline std::uint8_t noise(Word place) {
  Word mixed = (place + 1) * 0x9E3779B97F4A7C15;
  mixed ^= mixed >> 32;
  return (mixed * 0xD6E8FEB86659FD93) >> 56;
}

struct Piece {
  Word bytes = 0;
  Word start = 0;   ///< Its place in the noise.
  Word period = 0;  ///< After so many bytes it starts again, unless this is 0.
  Word phase = 0;
  std::uint8_t added = 0;
  std::string_view writer = {};  ///< The call that put it where it is.

  std::uint8_t operator[](Word index) const {
    return noise(start + (period == 0 ? index : (phase + index) % period)) + added;
  }
  Piece part(Word offset, Word length) const;
};

/// Rows of bytes at regular distances.
struct Box {
  Word offset = 0;
  Word width = 0;
  Word rows = 1;
  Word slices = 1;
  Word row_pitch = 0;
  Word slice_pitch = 0;

  /// Where a row starts, if the rows of all slices are counted together.
  Word row(Word index) const { return offset + index % rows * row_pitch + index / rows * slice_pitch; }
  Word end() const { return row(rows * slices - 1) + width; }
  bool is_apart_from(const Box& other) const { return end() <= other.offset || other.end() <= offset; }
  /// The same extents with no gaps.
  Box packed_at(Word start) const { return {start, width, rows, slices, width, width * rows}; }
};

/// Bytes that are in no piece may be anything.
class Contents {
 public:
  /// By their offsets.
  using Pieces = std::map<Word, Piece>;

  const Pieces& pieces() const { return pieces_; }
  /// Those of a range, counted from its start.
  Pieces read(Word offset, Word bytes) const;

  void forget(Word offset, Word bytes);
  void write(Word offset, const Piece& piece);
  /// Each row starts with the start of the pattern.
  void fill(const Box& box, const Piece& pattern);
  /// The boxes have the same extents, and do not overlap.
  void copy(const Box& box, const Contents& source, const Box& from, std::string_view writer, std::uint8_t added = 0);

 private:
  Pieces pieces_;
};

}  // namespace gpuassay::sequences
