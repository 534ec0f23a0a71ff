#pragma once

#include <cstdint>
#include <map>

namespace gpuassay::recording {

/// The bytes from `start` up to, but not including, `end`.
struct Range {
  std::uint64_t start = 0;
  std::uint64_t end = 0;

  bool operator==(const Range&) const = default;
  std::uint64_t bytes() const { return end > start ? end - start : 0; }
  Range within(const Range& other) const { return {std::max(start, other.start), std::min(end, other.end)}; }
  bool meets(const Range& other) const { return within(other).bytes() > 0; }
};

/// A set of bytes, as ranges that neither meet nor touch.
struct Intervals {
  std::map<std::uint64_t, std::uint64_t> ends = {};  ///< By their starts.

  bool empty() const { return ends.empty(); }
  std::uint64_t bytes() const;
  bool contains(std::uint64_t place) const;
  void add(Range range);
  void add(const Intervals& others);
  /// The bytes of the range that are not in the set.
  Intervals gaps_in(Range range) const;
};

}  // namespace gpuassay::recording
