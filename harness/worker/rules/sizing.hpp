#pragma once

// How large a case is on a device, how much memory it gets, and whether that is there. The C++ and the Python
// harness both go by these rules, so nothing here may use the runtime.

#include <cstddef>
#include <cstdint>
#include <string>

namespace gpuassay::rules {

inline constexpr std::size_t unlimited = SIZE_MAX;

/// What a device and the run's plan allow. python/gpuassay/harness/rules.py lays it out for ctypes.
struct Limits {
  std::size_t memory_bytes = 0;
  std::size_t max_allocation_bytes = 0;
  std::size_t max_group_size = 0;
  std::size_t budget_bytes = unlimited;
  std::size_t free_bytes = unlimited;  ///< Set if other programs hold much of the device's memory.
  bool shares_host_memory = false;
  bool is_simulator = false;
  bool is_full_tier = false;
};

/// What a grid says of a case that has a size. rules.py lays this out too.
struct SizedCase {
  std::size_t declared_bytes = 0;  ///< At the size that is to be run.
  std::size_t listed_bytes = 0;    ///< At the size that the grid lists for this instance.
  std::int64_t size = 0;
  std::int64_t largest_listed_size = 1;
};

/// A size that the device can get through. A simulator gets a few scan tiles, and a remainder that differs from
/// size to size.
std::int64_t scale(const Limits& limits, std::int64_t count);

/// What a case has beside its arrays of this many bytes each: guard bytes, small results, and a scan's scratch.
std::size_t allowance_beside(std::size_t array_bytes);

/// The device memory that the case is held to.
std::size_t choose_need(const Limits& limits, const SizedCase& sized);

/// Why the need cannot be met. Empty if it can.
std::string find_shortage(const Limits& limits, std::size_t need, std::size_t largest_allocation);

/// The most memory that a case may probe: within the budget, and harmless to a host that the device shares.
std::size_t probe_limit(const Limits& limits);

/// What kept a probe from using more: the `limited_by` of a headroom record.
const char* limited_by(const Limits& limits, std::size_t reported_bytes, std::size_t tried_bytes,
                       std::size_t usable_bytes);

}  // namespace gpuassay::rules
