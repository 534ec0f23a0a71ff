#include "sequences/contents.hpp"

#include <algorithm>
#include <iterator>

namespace gpuassay::sequences {

Piece Piece::part(Word offset, Word length) const {
  Piece cut = *this;
  cut.bytes = length;
  if (period == 0) {
    cut.start += offset;
  } else {
    cut.phase = (phase + offset) % period;
  }
  return cut;
}

Contents::Pieces Contents::read(Word offset, Word bytes) const {
  Pieces found;
  auto next = pieces_.upper_bound(offset);
  if (next != pieces_.begin()) --next;
  for (; next != pieces_.end() && next->first < offset + bytes; ++next) {
    const auto& [start, piece] = *next;
    const Word first = std::max(start, offset);
    const Word end = std::min(start + piece.bytes, offset + bytes);
    if (first < end) found[first - offset] = piece.part(first - start, end - first);
  }
  return found;
}

void Contents::forget(Word offset, Word bytes) {
  for (const Word edge : {offset, offset + bytes}) {
    const auto after = pieces_.lower_bound(edge);
    if (after == pieces_.begin()) continue;
    auto& [start, piece] = *std::prev(after);
    if (start + piece.bytes <= edge) continue;
    pieces_[edge] = piece.part(edge - start, start + piece.bytes - edge);
    piece.bytes = edge - start;
  }
  pieces_.erase(pieces_.lower_bound(offset), pieces_.lower_bound(offset + bytes));
}

void Contents::write(Word offset, const Piece& piece) {
  forget(offset, piece.bytes);
  pieces_[offset] = piece;
}

void Contents::fill(const Box& box, const Piece& pattern) {
  for (Word row = 0; row < box.rows * box.slices; ++row) {
    write(box.row(row), pattern.part(0, box.width));
  }
}

void Contents::copy(const Box& box, const Contents& source, const Box& from, std::string_view writer,
                    std::uint8_t added) {
  for (Word row = 0; row < box.rows * box.slices; ++row) {
    const Pieces taken = source.read(from.row(row), box.width);
    forget(box.row(row), box.width);
    for (auto [offset, piece] : taken) {
      piece.added += added;
      if (!writer.empty()) piece.writer = writer;
      pieces_[box.row(row) + offset] = piece;
    }
  }
}

}  // namespace gpuassay::sequences
