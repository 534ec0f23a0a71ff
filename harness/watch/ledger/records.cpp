#include "ledger/records.hpp"

#include <cmath>
#include <tuple>

namespace gpuassay::watch {
namespace {

constexpr double shortest_span_seconds = 1e-4;

auto likeness(const Group& group) {
  const Allocation& first = group.first;
  return std::tie(first.bytes, first.kind, first.device, first.mark, first.program.characters);
}

}  // namespace

void merge_groups(std::vector<Group>& groups, std::size_t most) {
  std::sort(groups.begin(), groups.end(),
            [](const Group& left, const Group& right) { return likeness(left) < likeness(right); });
  std::size_t kept = 0;
  for (const Group& group : groups) {
    if (kept == 0 || likeness(groups[kept - 1]) != likeness(group)) {
      groups[kept++] = group;
      continue;
    }
    Group& merged = groups[kept - 1];
    merged.count += group.count;
    if (group.first.number < merged.first.number) merged.first = group.first;
  }
  groups.resize(kept);
  std::sort(groups.begin(), groups.end(), [](const Group& left, const Group& right) {
    return std::pair(right.total_bytes(), left.first.number) < std::pair(left.total_bytes(), right.first.number);
  });
  groups.resize(std::min(kept, most));
}

double Timeline::span_seconds() const {
  return std::ldexp(shortest_span_seconds, static_cast<int>(doublings));
}

void Timeline::record(double seconds, std::uint64_t live_bytes) {
  while (seconds >= span_seconds() * decltype(spans)::room) {
    for (std::size_t index = 0; index < spans.count; index += 2) {
      const Span early = spans.items[index];
      const Span late = spans.items[std::min(index + 1, spans.count - 1)];
      spans.items[index / 2] = {std::max(early.highest_bytes, late.highest_bytes), late.last_bytes};
    }
    spans.count = (spans.count + 1) / 2;
    ++doublings;
  }
  const auto wanted = static_cast<std::size_t>(std::max(seconds, 0.0) / span_seconds()) + 1;
  const std::uint64_t level = spans.count == 0 ? 0 : spans.items[spans.count - 1].last_bytes;
  while (spans.count < wanted && !spans.is_full()) {
    spans.add({level, level});
  }
  Span& span = spans.items[spans.count - 1];
  span = {std::max(span.highest_bytes, live_bytes), live_bytes};
}

}  // namespace gpuassay::watch
