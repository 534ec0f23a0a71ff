#include "elementwise_kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <functional>
#include <numeric>

#include "array_access.hpp"
#include "box_plan.hpp"
#include "context_state.hpp"
#include "elementwise_source.hpp"
#include "gpuassay/byte_size.hpp"
#include "gpuassay/error.hpp"
#include "rounding.hpp"
#include "sheet_plan.hpp"
#include "strides.hpp"

namespace gpuassay::detail {
namespace {

constexpr std::size_t dense_group_size = 256;
constexpr std::size_t strided_group_size = 128;

constexpr std::size_t largest_tile = 64;
constexpr std::size_t smallest_tile = 16;
constexpr std::size_t most_tile_bytes = 40 * KiB;
constexpr std::int64_t long_row_bytes = 4 * KiB;
// Boxes take the host longer to plan, and are seldom better than sheets that cost less.
constexpr double cost_not_to_beat = 0.3;
// Each has a bit in one word.
constexpr std::size_t most_tiled_arrays = 64;
// Less than this stays in a cache, and is not worth another program.
constexpr std::int64_t fewest_tiled_items = 1 << 16;

bool is_dense(const Evaluation& evaluation, std::size_t width) {
  const Order order = evaluation.out.layout().is_contiguous() ? Order::c : Order::fortran;
  const auto fits = [&](const Array& array) {
    return array.layout().is_contiguous(order) && start_of(array) % (width * array.dtype().size()) == 0;
  };
  return width > 0 && fits(evaluation.out) &&
         std::all_of(evaluation.arrays.begin(), evaluation.arrays.end(),
                     [&](const auto& array) { return fits(array.value); });
}

Axes merged_axes(const Evaluation& evaluation) {
  std::vector<const Layout*> layouts;
  layouts.reserve(evaluation.arrays.size() + 1);
  for (const auto& array : evaluation.arrays) {
    layouts.push_back(&array.value.layout());
  }
  layouts.push_back(&evaluation.out.layout());
  return merge_axes(layouts, Visit::in_memory_order_of_last);
}

// The contents of a GaAxes.
std::vector<std::int64_t> describe_axes(const Axes& axes, std::size_t rank) {
  std::vector<std::int64_t> table = axes.extents;
  table.resize(rank, 1);
  for (const Strides& strides : axes.strides) {
    table.insert(table.end(), strides.begin(), strides.end());
    table.resize(table.size() + rank - strides.size());
  }
  return table;
}

// Moves an axis to an earlier place, and keeps the others in order.
void move_axis(Axes& axes, std::ptrdiff_t from, std::ptrdiff_t to) {
  const auto move = [&](auto& row) { std::rotate(row.begin() + to, row.begin() + from, row.begin() + from + 1); };
  move(axes.extents);
  std::ranges::for_each(axes.strides, move);
}

// Whether an array that moves along both axes is denser on `axis` than on the output's fastest.
bool lies_across(const Strides& strides, std::size_t axis) {
  return strides[axis] != 0 && std::abs(strides[axis]) < std::abs(strides[0]);
}

std::size_t argument_bytes(const Evaluation& evaluation, std::size_t table_bytes) {
  return 8 * (3 + 2 * evaluation.arrays.size() + evaluation.scalars.size()) + table_bytes;
}

bool may_use_tiles(const Evaluation& evaluation) {
  return evaluation.out.size() >= fewest_tiled_items && evaluation.out.queue().device_info().long_loops &&
         pack_width(evaluation) > 0;
}

// An expression that needs many registers may allow smaller work-groups than its device does. NVIDIA builds to fit.
bool allows_group(const DeviceInfo& device, const backend::Kernel& kernel, std::size_t size) {
  return device.nvidia_architecture > 0 || kernel.limits().stated_group_size >= size;
}

// Gives the side of a tile, or 0 if tiles would not pay. The axis along which some operand lies becomes the second.
std::size_t choose_tile(const Evaluation& evaluation, Axes& axes) {
  const DeviceInfo& device = evaluation.out.queue().device_info();
  if (!may_use_tiles(evaluation) || evaluation.arrays.size() > most_tiled_arrays) return 0;
  std::size_t item_bytes = 0;
  std::size_t second = 0;
  for (std::size_t array = 0; array < evaluation.arrays.size(); ++array) {
    const std::size_t size = evaluation.arrays[array].value.dtype().size();
    item_bytes += size;
    for (std::size_t axis = 1; axis < axes.extents.size(); ++axis) {
      const Strides& strides = axes.strides[array];
      if (lies_across(strides, axis) && std::abs(strides[axis]) < sector_bytes) second = axis;
    }
  }
  if (second == 0) return 0;
  const auto narrowest = static_cast<std::size_t>(std::min(axes.extents[0], axes.extents[second]));
  std::size_t side = std::min(largest_tile, std::bit_floor(narrowest));
  while (side * (side + 1) * item_bytes > std::min(most_tile_bytes, device.local_memory_bytes) ||
         threads_for_tile(side) > device.max_group_size) {
    side /= 2;
  }
  if (side < smallest_tile) return 0;
  move_axis(axes, second, 1);
  return side;
}

// Whether ga_strided reaches the speed of a copy: with items of a word or more, in long rows.
bool is_plain(const Evaluation& evaluation, const Axes& axes) {
  const auto item_bytes = static_cast<std::int64_t>(evaluation.arrays[0].value.dtype().size());
  if (item_bytes < 4 || evaluation.out.dtype().size() < 4) return false;
  const Strides& strides = axes.strides[0];
  const auto fastest = std::ranges::min_element(strides, {}, [](std::int64_t stride) { return std::abs(stride); });
  return fastest == strides.begin() && axes.extents[0] * item_bytes >= long_row_bytes;
}

bool may_stage(const Evaluation& evaluation, const Axes& axes) {
  const DeviceInfo& device = evaluation.out.queue().device_info();
  // On a CPU, the tables cost more than they save.
  if (device.kind == DeviceKind::cpu || device.max_group_size < staging_threads ||
      device.local_memory_bytes < staging_bytes)
    return false;
  if (evaluation.arrays.size() != 1 || !may_use_tiles(evaluation) || is_plain(evaluation, axes)) return false;
  // Its vectors bring along bytes that are not the operand's, and those must not be written meanwhile.
  return &evaluation.arrays[0].value.buffer().block() != &evaluation.out.buffer().block();
}

// `own` is the word whose meaning depends on the kernel.
template <class Entry>
BuiltinLaunch arguments_of(const Evaluation& evaluation, std::uint64_t own, const std::vector<Entry>& table) {
  BuiltinLaunch arguments(evaluation.out.queue());
  arguments.array(evaluation.out).value(own);
  for (const auto& array : evaluation.arrays) {
    arguments.array(array.value);
  }
  for (const auto& scalar : evaluation.scalars) {
    arguments.bytes(scalar.value.bytes());
  }
  if (!table.empty()) arguments.bytes(std::as_bytes(std::span(table)));
  return arguments;
}

// Runs at least `count` work-items.
void run(BuiltinLaunch& arguments, backend::Kernel& kernel, std::size_t count,
         std::size_t preferred = dense_group_size) {
  const std::size_t group_size = std::min(preferred, kernel.limits().max_group_size);
  arguments.run(kernel, divide_up(count, group_size), group_size);
}

// Says whether the device allows that kernel.
bool run_staged(Evaluation& evaluation, Staging staging, std::size_t groups, std::int64_t own,
                const std::vector<std::byte>& plan) {
  const DeviceInfo& device = evaluation.out.queue().device_info();
  if (argument_bytes(evaluation, plan.size()) > device.max_argument_bytes) return false;
  evaluation.staging = staging;
  backend::Kernel& kernel = find_kernel(evaluation, staging == Staging::sheets ? "ga_sheets" : "ga_boxes");
  evaluation.staging = Staging::none;
  if (!allows_group(device, kernel, staging_threads)) return false;
  arguments_of(evaluation, own, plan).run(kernel, groups, staging_threads);
  return true;
}

bool run_staged(Evaluation& evaluation, const Axes& axes) {
  const Array& operand = evaluation.arrays[0].value;
  const std::optional<SheetPlan> sheets = plan_sheets(axes, operand, evaluation.out);
  const std::optional<BoxPlan> boxes =
      sheets && sheets->cost < cost_not_to_beat ? std::nullopt : plan_boxes(axes, operand, evaluation.out);
  if (boxes && (!sheets || boxes->cost < sheets->cost)) {
    const Staging staging = boxes->has_loose_ends ? Staging::boxes_with_loose_ends : Staging::boxes;
    return run_staged(evaluation, staging, boxes->boxes, boxes->shift, boxes->bytes(evaluation.rank));
  }
  return sheets && run_staged(evaluation, Staging::sheets, sheets->sheets, 0, sheets->bytes(evaluation.rank));
}

void run_tiled(const Evaluation& evaluation, backend::Kernel& kernel, const Axes& axes) {
  std::uint64_t across = 0;
  for (std::size_t array = 0; array < evaluation.arrays.size(); ++array) {
    across |= lies_across(axes.strides[array], 1) ? std::uint64_t{1} << array : 0;
  }
  const std::size_t tiles = evaluation.out.size() / axes.extents[0] / axes.extents[1] *
                            divide_up(axes.extents[0], evaluation.tile) * divide_up(axes.extents[1], evaluation.tile);
  arguments_of(evaluation, across, describe_axes(axes, evaluation.rank))
      .run(kernel, tiles, threads_for_tile(evaluation.tile));
}

// A work-item steps along the first long axis, or else the longest. On a GPU it steps over what the rest of its warp
// takes, so that they read side by side.
void run_strided(const Evaluation& evaluation, backend::Kernel& kernel, Axes& axes) {
  const std::size_t steps = steps_of(evaluation);
  const auto longest = std::ranges::max_element(
      axes.extents, {}, [&](std::size_t extent) { return std::min(extent, steps * strided_group_size); });
  const std::size_t extent = axes.extents.empty() ? 1 : *longest;
  const std::size_t inner = std::accumulate(axes.extents.begin(), longest, std::size_t{1}, std::multiplies());
  if (inner > 1) move_axis(axes, longest - axes.extents.begin(), 0);
  const bool is_cpu = evaluation.out.queue().device_info().kind == DeviceKind::cpu;
  const std::size_t gap = is_cpu ? 1 : std::bit_ceil(std::min(divide_up(warp_size, inner), divide_up(extent, steps)));
  const std::size_t count = evaluation.out.size() / extent * round_up(extent, gap * steps) / steps;
  BuiltinLaunch arguments =
      arguments_of(evaluation, 64 * inner + std::countr_zero(gap), describe_axes(axes, evaluation.rank));
  run(arguments, kernel, count, strided_group_size);
}

}  // namespace

void launch(Evaluation& evaluation) {
  const DeviceInfo& device = evaluation.out.queue().device_info();
  const std::size_t width = pack_width(evaluation);
  const bool dense = is_dense(evaluation, width);
  Axes axes = dense ? Axes() : merged_axes(evaluation);
  evaluation.rank = std::max(usual_rank, axes.extents.size());
  if (!dense && may_stage(evaluation, axes) && run_staged(evaluation, axes)) return;
  evaluation.tile = dense ? 0 : choose_tile(evaluation, axes);
  const std::size_t table_words = dense ? 0 : (evaluation.arrays.size() + 2) * evaluation.rank;
  if (const std::size_t needed = argument_bytes(evaluation, 8 * table_words); needed > device.max_argument_bytes) {
    throw Unsupported(
        fmt::format("these operands need {} bytes of kernel arguments, and {} takes {}; use fewer, or "
                    "make them contiguous",
                    needed, device.id, device.max_argument_bytes));
  }
  if (evaluation.tile > 0) {
    backend::Kernel& tiled = find_kernel(evaluation, "ga_tiled");
    if (allows_group(device, tiled, threads_for_tile(evaluation.tile))) return run_tiled(evaluation, tiled, axes);
    evaluation.tile = 0;
  }
  backend::Kernel& kernel = find_kernel(evaluation, dense ? "ga_dense" : "ga_strided");
  if (evaluation.out.size() == 0) return;
  if (!dense) return run_strided(evaluation, kernel, axes);
  BuiltinLaunch arguments = arguments_of(evaluation, evaluation.out.size(), Strides());
  run(arguments, kernel, divide_up(evaluation.out.size(), width));
}

bool are_alike_and_dense(const Array& left, const Array& right) {
  return left.dtype() == right.dtype() && left.shape() == right.shape() && left.size() > 0 &&
         &left.queue().state() == &right.queue().state() && (start_of(left) | start_of(right)) % vector_bytes == 0 &&
         left.layout().is_contiguous() && right.layout().is_contiguous();
}

Array evaluate_dense(char symbol, std::string (*expression)(char, const Dtype&), const Array& left,
                     const Array& right) {
  const Dtype& dtype = left.dtype();
  require_dtype_support(left.queue().device_info(), dtype);
  Array result = allocate_array(left.queue(), Layout(dtype, left.shape()));
  const auto source = [&] {
    return write_source({expression(symbol, dtype), "", result, {{"a", left}, {"b", right}}});
  };
  ContextState& context = left.queue().state();
  // Short enough to need no memory of its own, and unlike any key of find_kernel's, which ends in a bar.
  const std::string key = dtype.name() + symbol;
  backend::Kernel& kernel = context.builtins.get(context, key, "ga_dense", std::cref(source));
  BuiltinLaunch arguments(left.queue());
  run(arguments.array(result).value(result.size()).array(left).array(right), kernel,
      divide_up(result.size(), vector_bytes / dtype.size()));
  return result;
}

}  // namespace gpuassay::detail
