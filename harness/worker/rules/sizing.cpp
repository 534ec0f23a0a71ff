#include "rules/sizing.hpp"

#include <malloc.h>

#include <algorithm>

#include "gpuassay/byte_size.hpp"
#include "support/host.hpp"

namespace gpuassay::rules {
namespace {

constexpr std::int64_t simulator_whole_part = 8192;
constexpr std::int64_t simulator_remainders = 1021;

constexpr std::size_t fixed_allowance = 64 * KiB;
constexpr std::size_t scratch_divisor = 200;

// A device that shares the host's memory could take the host down long before it refuses anything.
constexpr std::size_t host_share_divisor = 4;
constexpr std::size_t quick_probe_bytes = GiB;
constexpr std::size_t full_probe_bytes = 4 * GiB;
constexpr std::size_t simulator_probe_bytes = 4 * MiB;

std::string describe_shortage(std::size_t needed, const char* of, std::size_t available, const char* source) {
  const auto exactly = [](std::size_t bytes) { return format_bytes(bytes) + " (" + std::to_string(bytes) + " bytes)"; };
  return "needs " + exactly(needed) + " " + of + ", and " + source + " " + exactly(available);
}

}  // namespace

std::int64_t scale(const Limits& limits, std::int64_t count) {
  const bool too_large = limits.is_simulator && count > simulator_whole_part + simulator_remainders;
  return too_large ? simulator_whole_part + count % simulator_remainders : count;
}

std::size_t allowance_beside(std::size_t array_bytes) {
  return array_bytes / scratch_divisor + fixed_allowance;
}

std::size_t choose_need(const Limits& limits, const SizedCase& sized) {
  // In small work-groups a scan has more tiles, and so more scratch.
  const std::size_t more_scratch = limits.max_group_size < 64 ? sized.declared_bytes / 8 : 0;
  const std::size_t need = sized.declared_bytes + std::min(more_scratch, unlimited - sized.declared_bytes);
  // A fixed need is for the largest size that is listed.
  const bool is_fixed = sized.declared_bytes == sized.listed_bytes;
  const std::int64_t listed_size = std::max<std::int64_t>(sized.largest_listed_size, 1);
  if (!is_fixed || sized.size <= listed_size) return need;
  const std::size_t growth = (sized.size - 1) / listed_size + 1;
  return need > unlimited / growth ? unlimited : need * growth;
}

std::string find_shortage(const Limits& limits, std::size_t need, std::size_t largest_allocation) {
  if (need > limits.budget_bytes)
    return describe_shortage(need, "of device memory", limits.budget_bytes, "the budget allows");
  if (need > limits.memory_bytes)
    return describe_shortage(need, "of device memory", limits.memory_bytes, "the device has");
  if (largest_allocation > limits.max_allocation_bytes)
    return describe_shortage(largest_allocation, "in one allocation", limits.max_allocation_bytes, "the device allows");
  const std::size_t on_host = support::host_bytes_for(need, limits.shares_host_memory);
  // What earlier cases freed may still be in the heap.
  if (on_host > 256 * MiB && on_host > support::available_host_bytes()) malloc_trim(0);
  const std::size_t available = support::available_host_bytes();
  return on_host > available ? describe_shortage(on_host, "of host memory", available, "the host can give") : "";
}

std::size_t probe_limit(const Limits& limits) {
  const std::size_t allowed = std::min({limits.budget_bytes, limits.free_bytes, limits.memory_bytes});
  if (limits.is_simulator) return std::min(allowed, simulator_probe_bytes);
  if (!limits.shares_host_memory) return allowed;
  return std::min({allowed, support::available_host_bytes() / host_share_divisor,
                   limits.is_full_tier ? full_probe_bytes : quick_probe_bytes});
}

const char* limited_by(const Limits& limits, std::size_t reported_bytes, std::size_t tried_bytes,
                       std::size_t usable_bytes) {
  const bool was_refused = usable_bytes < tried_bytes;
  const bool is_shared = limits.free_bytes != unlimited;
  if (is_shared && (was_refused || tried_bytes == limits.free_bytes)) return "what other programs left";
  if (was_refused) return "the driver";
  if (usable_bytes >= reported_bytes) return "the reported size";
  return tried_bytes == limits.budget_bytes ? "the budget" : "the probe's own limit";
}

}  // namespace gpuassay::rules
