#pragma once

// What the planners of ga_sheets and ga_boxes share. Both kernels stage their one operand in a tile of words.

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>
#include <vector>

#include "array_access.hpp"
#include "rounding.hpp"
#include "strides.hpp"

namespace gpuassay::detail {

inline constexpr std::int64_t staging_threads = 256;
/// The local memory that a device needs for either kernel.
inline constexpr std::int64_t staging_bytes = std::int64_t{48} * 1024;

/// The tile is filled, and the result is written, in units of this size.
constexpr std::size_t word_bytes(std::size_t item_bytes) {
  return item_bytes < 4 ? 4 : item_bytes;
}

constexpr std::size_t items_in_word(std::size_t item_bytes) {
  return word_bytes(item_bytes) / item_bytes;
}

/// An array's axes in the order of its memory.
struct Walk {
  Walk(const Strides& signed_strides, const Array& array, const Shape& extents)
      : item_bytes(array.dtype().size()), order(extents.size()) {
    const auto start = static_cast<std::int64_t>(start_of(array));
    const Reach reached = reach(array.layout());
    in_allocation = {start + reached.first, start + reached.end};
    for (const std::int64_t stride : signed_strides) {
      strides.push_back(std::abs(stride));
    }
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t axis) { return strides[axis]; });
    for (std::int64_t bytes = item_bytes; contiguous < order.size() && strides[order[contiguous]] == bytes;) {
      bytes *= extents[order[contiguous++]];
    }
  }

  /// The power of two, up to a cache line, that divides the start of everything that has the `inner` fastest axes.
  std::int64_t alignment_outside(std::size_t inner) const {
    std::int64_t starts = cache_line_bytes | in_allocation.first;
    for (const std::size_t axis : std::span(order).subspan(inner)) {
      starts |= strides[axis];
    }
    return starts & -starts;
  }

  std::int64_t item_bytes;
  Reach in_allocation;
  Strides strides;  ///< Without their signs.
  std::vector<std::size_t> order;
  std::size_t contiguous = 0;  ///< So many of the fastest axes lie without gaps.
};

/// Adds a kernel's array of `length` entries to the bytes of a struct.
template <class Entry>
void append_entries(std::vector<std::byte>& bytes, std::vector<Entry> entries, std::size_t length) {
  entries.resize(length);
  const auto added = std::as_bytes(std::span(entries));
  bytes.insert(bytes.end(), added.begin(), added.end());
}

}  // namespace gpuassay::detail
