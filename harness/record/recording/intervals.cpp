#include "recording/intervals.hpp"

namespace gpuassay::recording {

std::uint64_t Intervals::bytes() const {
  std::uint64_t total = 0;
  for (const auto& [start, end] : ends) {
    total += end - start;
  }
  return total;
}

bool Intervals::contains(std::uint64_t place) const {
  const auto after = ends.upper_bound(place);
  return after != ends.begin() && place < std::prev(after)->second;
}

void Intervals::add(Range range) {
  if (range.bytes() == 0) return;
  auto other = ends.upper_bound(range.start);
  if (other != ends.begin() && std::prev(other)->second >= range.start) --other;
  for (; other != ends.end() && other->first <= range.end; other = ends.erase(other)) {
    range = {std::min(range.start, other->first), std::max(range.end, other->second)};
  }
  ends.emplace_hint(other, range.start, range.end);
}

void Intervals::add(const Intervals& others) {
  for (const auto& [start, end] : others.ends) {
    add({start, end});
  }
}

Intervals Intervals::gaps_in(Range range) const {
  Intervals gaps;
  for (const auto& [start, end] : ends) {
    gaps.add({range.start, std::min(start, range.end)});
    range.start = std::max(range.start, end);
  }
  gaps.add(range);
  return gaps;
}

}  // namespace gpuassay::recording
