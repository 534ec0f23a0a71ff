#include "hooks/recorder/allocations.hpp"

namespace gpuassay::recorder {
namespace {

constexpr std::size_t most_pending = 32;
constexpr std::size_t most_intervals = 1024;

// Which of a kernel's arguments are really read or written is for experiments to find.
void find_conflicts(Handle queue, const Touch& touch, const Order::Command& command) {
  const Order& order = the<Order>();
  Allocation& allocation = *touch.allocation;
  const Use& use = touch.use;
  std::erase_if(allocation.pending, [&](const Allocation::Pending& earlier) {
    const Use& other = earlier.use;
    if (order.has_ended(earlier.moment)) return true;
    if (Order::is_before(earlier.moment, command.clock))
      return other.range == use.range && other.access == use.access && other.kernel == use.kernel &&
             other.argument == use.argument;
    if (!other.range.meets(use.range) || (other.access == Use::Access::reads && use.access == Use::Access::reads))
      return false;
    const Key key = key_of(other.call + use.call, key_from(other.kernel, other.argument, use.kernel, use.argument));
    if (board().is_first(key)) board().add(Conflict{allocation.key, other, use, earlier.queue == queue});
    return false;
  });
  if (allocation.pending.size() == most_pending) allocation.pending.pop_front();
  allocation.pending.push_back({command.moment, queue, use});
}

void note_contents(const Touch& touch) {
  Allocation& allocation = *touch.allocation;
  const Use& use = touch.use;
  if (allocation.recorded_kernel != 0 && use.kernel != allocation.recorded_kernel &&
      (use.access != Use::Access::writes || use.call.find("Map") != std::string::npos)) {
    board().counter(seen_key(allocation.key)) = 1;
    allocation.recorded_kernel = 0;
  }
  if (use.kernel != 0) return;
  if (use.access == Use::Access::writes) {
    allocation.written.add(allocation.written.ends.size() < most_intervals ? use.range : allocation.range);
    return;
  }
  constexpr std::uint64_t most_downloads = 256;
  if (!touch.is_exact || allocation.uses == 0 || !use.call.starts_with("clEnqueue") ||
      use.call.starts_with("clEnqueueCopy"))
    return;
  Download download{allocation.key, allocation.uses, allocation.written.gaps_in(use.range)};
  if (!download.unwritten.empty() && ++board().counter(key_of("downloads")) <= most_downloads) board().add(download);
}

}  // namespace

void note_touches(Handle queue, const std::vector<Touch>& touches, const Order::Command& command) {
  for (const Touch& touch : touches) {
    if (the<Order>().has_unseen_commands) break;
    if (touch.is_exact && !command.is_gated) find_conflicts(queue, touch, command);
    note_contents(touch);
  }
}

void count_use(Allocation& allocation, Key kernel, bool is_recorded) {
  ++allocation.uses;
  if (!is_recorded) return;
  allocation.recorded_kernel = kernel;
  if (allocation.is_hosts || the<Order>().has_unseen_commands) board().counter(seen_key(allocation.key)) = 1;
}

}  // namespace gpuassay::recorder
