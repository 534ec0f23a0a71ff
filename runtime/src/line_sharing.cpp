#include "line_sharing.hpp"

#include <algorithm>
#include <bit>

namespace gpuassay::detail {
namespace {

// With fewer, a line's own work-items would move less than a sector at once.
constexpr std::size_t fewest_rows_to_move = 8;
constexpr std::size_t tiles_for_a_start = 8;
// Enough to keep a GPU's memory busy, and to balance the load.
constexpr std::size_t groups_per_unit = 16;
constexpr std::size_t fewest_tiles_in_chunk = 2;
// Where loops are limited.
constexpr std::size_t most_tiles_in_chunk = 32;

// The memory is faster for wider tiles, but narrower ones may fill the device without chunks.
std::size_t width_for(const DeviceInfo& device, const ScanTypes& types, const ScanPlan& plan, const LineShape& lines) {
  const std::size_t narrowest = divide_up(cache_line_bytes, types.input.size());
  const std::size_t filling = std::bit_floor(2 * lines.count / (3 * device.compute_units));
  const std::size_t widest = std::min(filling >= narrowest ? filling : plan.threads, plan.threads);
  return std::min({round_up(even_part(lines.side_by_side, widest), narrowest), widest, lines.side_by_side});
}

// A work-group's start takes as long as a tile. So many lines of middle length get fewer work-items, for more tiles.
std::size_t rows_for(const DeviceInfo& device, const ScanPlan& plan, const LineShape& lines) {
  const std::size_t rows = divide_up(lines.length, plan.row_packs);
  const bool are_many = lines.count >= plan.threads * device.compute_units;
  if (lines.side_by_side > 1 || !are_many) return rows;
  return divide_up(rows, std::clamp<std::size_t>(rows / fewest_rows_to_move, 1, tiles_for_a_start));
}

}  // namespace

Sharing share_lines(const DeviceInfo& device, const ScanTypes& types, const ScanPlan& plan, const LineShape& lines,
                    ScanPlan::Along along) {
  const bool side_by_side = lines.side_by_side > 1;
  std::size_t width = width_for(device, types, plan, lines);
  const std::size_t rows = std::min(plan.threads / width, rows_for(device, plan, lines));
  if (rows < plan.threads / width) width = plan.threads / rows;
  const bool steps_over_lines = !side_by_side && rows < fewest_rows_to_move &&
                                lines.length <= std::min(plan.threads, rows * plan.row_packs) &&
                                lines.are_evenly_spaced;
  const std::size_t step = steps_over_lines ? plan.threads / lines.length : rows;
  if (steps_over_lines) width = std::min(width, step * plan.row_packs);
  const std::size_t groups = divide_up(lines.count, width);
  const std::size_t depth = rows * plan.row_packs;
  std::size_t tiles = divide_up(lines.length, depth);
  // A scan reads its chunks twice.
  const std::size_t too_few_per_unit = along == ScanPlan::Along::scanned ? 1 : groups_per_unit / 2;
  if (groups <= too_few_per_unit * device.compute_units)
    tiles = std::max(divide_up(tiles * groups, groups_per_unit * device.compute_units), fewest_tiles_in_chunk);
  if (!device.long_loops) tiles = std::min(tiles, most_tiles_in_chunk);
  return {.span = static_cast<std::int64_t>(tiles * depth),
          .groups = Divisor::of(groups),
          .neighbours = Divisor::of(side_by_side ? width : rows),
          .movers = Divisor::of(steps_over_lines ? lines.length : 1),
          .step = Divisor::of(step),
          .width = static_cast<std::int32_t>(width),
          .rows = static_cast<std::int32_t>(rows),
          .side_by_side = side_by_side ? 1 : 0,
          .steps_over_lines = steps_over_lines ? 1 : 0};
}

}  // namespace gpuassay::detail
