#pragma once

// How work-groups share the lines along an axis, in tiles.

#include "divisor.hpp"
#include "scan_plan.hpp"

namespace gpuassay::detail {

/// A GaSharing. Each work-group has one chunk of some lines.
struct Sharing {
  std::int64_t span = 0;   ///< The items of a line in a chunk.
  Divisor groups;          ///< For each chunk.
  Divisor neighbours;      ///< `width` if the lines lie side by side, or else `rows`.
  Divisor movers;          ///< With `steps_over_lines`, the work-items that move one line.
  Divisor step;            ///< From one item that a work-item moves to the next.
  std::int32_t width = 0;  ///< The lines of a work-group.
  std::int32_t rows = 0;   ///< The work-items of a line.
  std::int32_t side_by_side = 0;
  std::int32_t steps_over_lines = 0;  ///< A work-item moves one item of several lines, not several of one.
};

/// Lines are cut into chunks if they alone would leave part of the device idle.
Sharing share_lines(const DeviceInfo& device, const ScanTypes& types, const ScanPlan& plan, const LineShape& lines,
                    ScanPlan::Along along);

}  // namespace gpuassay::detail
