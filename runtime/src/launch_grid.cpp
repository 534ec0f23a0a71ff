#include "launch_grid.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gpuassay/error.hpp"
#include "strides.hpp"

namespace gpuassay::detail {
namespace {

constexpr std::size_t preferred_group_size = 256;

[[noreturn]] void refuse(const KernelState& kernel, const std::string& reason) {
  throw ArgumentError(fmt::format("kernel \"{}\": {}", kernel.signature.name, reason));
}

std::string describe(const backend::Extent& extent, unsigned dimensions) {
  return to_string(Shape(extent.begin(), extent.begin() + dimensions));
}

backend::Extent to_extent(const KernelState& kernel, const Range& range, std::string_view role, std::int64_t least) {
  const auto& extents = range.extents;
  if (extents.empty() || extents.size() > 3 || *std::min_element(extents.begin(), extents.end()) < least) {
    refuse(kernel, fmt::format("the {} size {} must be one to three counts, each at least {}", role, to_string(extents),
                               least));
  }
  backend::Extent extent{1, 1, 1};
  std::copy(extents.begin(), extents.end(), extent.begin());
  return extent;
}

backend::Extent largest_divisors(const DeviceInfo& device, const backend::Extent& global, std::size_t room) {
  backend::Extent local{};
  for (std::size_t axis = 0; axis < local.size(); ++axis) {
    local[axis] = std::min(room, device.max_group_extent[axis]);
    while (global[axis] % local[axis] != 0) {
      --local[axis];
    }
    room /= local[axis];
  }
  return local;
}

void require_fit(const DeviceInfo& device, const KernelState& kernel, const backend::LaunchSize& grid) {
  const std::string global = describe(grid.global, grid.dimensions);
  const std::string local = describe(grid.local, grid.dimensions);
  const std::size_t largest = kernel.kernel->limits().max_group_size;
  std::size_t group_size = 1;
  std::int64_t work_items = 1;
  for (std::size_t axis = 0; axis < grid.local.size(); ++axis) {
    if (grid.global[axis] % grid.local[axis] != 0) {
      refuse(kernel, fmt::format("the local size {} does not divide the global size {}, which is never rounded up",
                                 local, global));
    }
    // The product can wrap only where the extent is refused too.
    group_size *= grid.local[axis];
    if (grid.local[axis] > device.max_group_extent[axis] || group_size > largest) {
      refuse(kernel, fmt::format("the local size {} is too large; {} allows {} work-items, within {}", local, device.id,
                                 largest, describe(device.max_group_extent, 3)));
    }
    if (grid.global[axis] / grid.local[axis] > device.max_group_count[axis] ||
        __builtin_mul_overflow(work_items, grid.global[axis], &work_items)) {
      refuse(kernel, fmt::format("the global size {} in groups of {} is too large; {} allows {} groups", global, local,
                                 device.id, describe(device.max_group_count, 3)));
    }
  }
}

}  // namespace

backend::LaunchSize plan_grid(const DeviceInfo& device, const KernelState& kernel, const Launch& launch) {
  backend::LaunchSize grid{.dimensions = static_cast<unsigned>(launch.global.extents.size()),
                           .global = to_extent(kernel, launch.global, "global", 0),
                           .shared_bytes = launch.shared_bytes};
  const backend::KernelLimits limits = kernel.kernel->limits();
  const bool has_required = limits.required_group[0] != 0;
  if (launch.local) {
    grid.local = to_extent(kernel, *launch.local, "local", 1);
    if (launch.local->extents.size() != grid.dimensions) {
      refuse(kernel, fmt::format("the local size {} and the global size {} differ in dimensions",
                                 to_string(launch.local->extents), to_string(launch.global.extents)));
    }
    if (has_required && grid.local != limits.required_group) {
      refuse(kernel, fmt::format("its source requires the local size {}", describe(limits.required_group, 3)));
    }
  } else if (has_required) {
    grid.local = limits.required_group;
  } else {
    grid.local = largest_divisors(device, grid.global, std::min(preferred_group_size, limits.max_group_size));
  }
  require_fit(device, kernel, grid);
  return grid;
}

}  // namespace gpuassay::detail
