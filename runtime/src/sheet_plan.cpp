#include "sheet_plan.hpp"

#include <limits>

#include "gpuassay/byte_size.hpp"

namespace gpuassay::detail {
namespace {

constexpr std::size_t along = 0;
constexpr std::size_t across = 1;

// Shorter rows or columns slow the memory, and larger sheets leave room for too few work-groups.
constexpr std::int64_t column_bytes = 256;
constexpr std::int64_t row_items = 64;
constexpr std::int64_t most_row_bytes = 256;
// What the kernel needs beside the items of a row, and for a column.
constexpr std::int64_t bytes_beside_row = 48;
constexpr std::int64_t bytes_for_column = 16;
// Neighbours across share sectors of the operand, which the cache has only if they run at about the same time.
constexpr std::int64_t most_abreast = 6;
// A sheet that is not full takes nearly as long as one that is. These are fitted like the costs of boxes.
constexpr double cost_of_full_sheets = 0.2;
constexpr double cost_of_empty_room = 1.1;
constexpr double least_filled = 0.4;
// A kernel counts in ints, and a little past the end.
constexpr std::int64_t longest_extent = std::numeric_limits<std::int32_t>::max() - (1 << 16);

/// The fastest axes of an array that count as one.
struct Stretch {
  const Walk& walk;
  std::size_t axes = 0;
  std::int64_t items = 1;

  std::span<const std::size_t> taken() const { return std::span(walk.order).first(axes); }
  bool has(std::size_t axis) const { return std::ranges::count(taken(), axis) > 0; }

  bool grow(const Stretch& other, const Shape& extents) {
    if (axes == walk.contiguous) return false;
    const std::size_t axis = walk.order[axes];
    if (other.has(axis) || items * extents[axis] > longest_extent) return false;
    items *= extents[axis];
    ++axes;
    return true;
  }
};

double filled(std::int64_t extent, std::int64_t side) {
  return static_cast<double>(extent) / static_cast<double>(round_up(extent, side));
}

// An axis that both arrays would take next goes to the stretch that is shorter.
void share_axes(std::array<Stretch, 2>& stretches, const Shape& extents) {
  for (bool grew = true; grew;) {
    const std::size_t shorter = stretches[across].items < stretches[along].items ? across : along;
    Stretch& one = stretches.at(shorter);
    Stretch& other = stretches.at(1 - shorter);
    grew = one.grow(other, extents) || other.grow(one, extents);
  }
}

void describe_digits(const Axes& axes, const std::array<Stretch, 2>& stretches, SheetPlan& plan) {
  const Walk& result = stretches[along].walk;
  const auto add = [&](std::size_t axis) {
    if (stretches[along].axes < result.contiguous && axis == result.order[stretches[along].axes]) {
      plan.header.next = static_cast<std::int32_t>(plan.digits.size());
      plan.header.next_stride = axes.strides[0][axis];
    }
    plan.digits.push_back({{axes.strides[0][axis], axes.strides[1][axis]}, Divisor::of(axes.extents[axis])});
  };
  std::ranges::for_each(stretches[along].taken(), add);
  plan.header.first_across = static_cast<std::int32_t>(plan.digits.size());
  std::ranges::for_each(stretches[across].taken(), add);
  plan.header.first_outer = static_cast<std::int32_t>(plan.digits.size());
  for (const std::size_t axis : result.order) {
    if (stretches[along].has(axis) || stretches[across].has(axis)) continue;
    add(axis);
    plan.sheets *= axes.extents[axis];
  }
}

}  // namespace

std::array<std::int64_t, 2> largest_sheet(std::int64_t operand_item_bytes, std::int64_t result_item_bytes) {
  const std::int64_t rows = (column_bytes + sector_bytes) / result_item_bytes;
  const std::int64_t fitting =
      (staging_bytes - KiB - rows * bytes_beside_row) / (rows * operand_item_bytes + bytes_for_column);
  const std::int64_t wanted = std::clamp(row_items * operand_item_bytes, cache_line_bytes, most_row_bytes);
  const std::int64_t row_bytes = std::min(fitting * operand_item_bytes / vector_bytes * vector_bytes, wanted);
  return {column_bytes / result_item_bytes, row_bytes / operand_item_bytes};
}

std::vector<std::byte> SheetPlan::bytes(std::size_t rank) const {
  std::vector<std::byte> all;
  append_entries(all, std::vector{header}, 1);
  append_entries(all, digits, rank);
  return all;
}

std::optional<SheetPlan> plan_sheets(const Axes& axes, const Array& operand, const Array& result) {
  const Walk from(axes.strides[0], operand, axes.extents);
  const Walk to(axes.strides[1], result, axes.extents);
  if (from.strides != axes.strides[0] || to.strides != axes.strides[1]) return {};
  std::array stretches{Stretch{to}, Stretch{from}};
  share_axes(stretches, axes.extents);
  const std::int64_t length = stretches[along].items;
  const std::int64_t breadth = stretches[across].items;
  const auto [most_length, most_breadth] = largest_sheet(from.item_bytes, to.item_bytes);
  const double fullness = filled(length, most_length) * filled(breadth, most_breadth);
  if (fullness < least_filled) return {};

  SheetPlan plan;
  plan.cost = cost_of_full_sheets + cost_of_empty_room * (1 / fullness - 1);
  SheetHeader& header = plan.header;
  const std::int64_t row_alignment = from.alignment_outside(stretches[across].axes);
  const std::int64_t column_alignment = std::min(to.alignment_outside(stretches[along].axes), sector_bytes);
  header.end = from.in_allocation.end;
  header.extent = {static_cast<std::int32_t>(length), static_cast<std::int32_t>(breadth)};
  const std::int64_t row_unit = std::min(row_alignment, sector_bytes) / from.item_bytes;
  header.side = {static_cast<std::int32_t>(even_part(length, most_length, sector_bytes / to.item_bytes)),
                 static_cast<std::int32_t>(even_part(breadth, most_breadth, row_unit))};
  header.more_rows = static_cast<std::int32_t>((sector_bytes - column_alignment) / to.item_bytes);
  header.has_ends = (column_alignment | length * to.item_bytes) % sector_bytes != 0 ? 1 : 0;
  const std::size_t side_by_side = divide_up(breadth, header.side[across]);
  const bool shares_lines = (row_alignment | header.side[across] * from.item_bytes) % cache_line_bytes != 0;
  const std::size_t sets = divide_up(side_by_side, shares_lines ? most_abreast : 1);
  header.abreast = Divisor::of(divide_up(side_by_side, sets));
  header.sheets = {Divisor::of(divide_up(length, header.side[along])), Divisor::of(sets)};
  plan.sheets = sets * header.abreast.value * header.sheets[along].value;
  describe_digits(axes, stretches, plan);
  return plan;
}

}  // namespace gpuassay::detail
