// Finds the lines of arrays along an axis.

#include "scan_axis.hpp"

#include <numeric>
#include <stdexcept>

#include "array_access.hpp"
#include "context_state.hpp"
#include "rounding.hpp"
#include "scan_source.hpp"
#include "scanner.hpp"
#include "strides.hpp"

namespace gpuassay::detail {
namespace {

// With more, one pass is slower than two.
constexpr std::size_t most_lanes = 4;

Array with_axis_last(const Array& array, std::size_t axis) {
  std::vector<std::size_t> order(array.layout().rank());
  std::iota(order.begin(), order.end(), 0);
  std::erase(order, axis);
  order.push_back(axis);
  return array.transpose(order);
}

Array first_line(const Array& lines) {
  return lines.layout().rank() == 1 ? lines : first_line(lines.index(0));
}

Array items_at(const Array& lines, std::int64_t place) {
  return lines.index(place, lines.layout().rank() - 1);
}

// Each item as a line that repeats it.
Array repeated(const Array& items, std::int64_t count) {
  Shape shape = items.shape();
  Strides strides = items.layout().strides();
  shape.push_back(count);
  strides.push_back(0);
  return {items.buffer(), Layout(items.dtype(), std::move(shape), std::move(strides)), items.offset()};
}

// The arrays have their lines along the last axis. Gives nothing if their starts take more than two axes.
std::optional<Lines> find_lines(const Level& all) {
  const Layout heads = items_at(all.heads, 0).layout();
  const Layout out = items_at(all.out, 0).layout();
  const Layout in = items_at(all.in, 0).layout();
  const Axes starts = merge_axes({&heads, &out, &in}, Visit::in_memory_order_of_last);
  if (starts.extents.size() > 2) return std::nullopt;
  const auto axis_at = [&](std::size_t axis) -> LineAxis {
    if (axis >= starts.extents.size()) return {};
    return {starts.extents[axis], starts.strides[2][axis], starts.strides[0][axis], starts.strides[1][axis]};
  };
  return Lines{{first_line(all.in), first_line(all.heads), first_line(all.out), all.mode}, axis_at(0), axis_at(1)};
}

// The starts of packed arrays' lines always merge.
Lines packed_lines(const Level& all) {
  std::optional<Lines> lines = find_lines(all);
  if (!lines) throw std::logic_error("the lines of packed arrays take more than two axes");
  return *std::move(lines);
}

// Says whether the device has a single pass for packed arrays, when they are taken as one line of these types.
bool scan_as_one(const Level& all, const Operator& op, ScanPath path, const ScanTypes& types) {
  const Queue& queue = all.out.queue();
  const auto count = static_cast<std::int64_t>(all.in.layout().nbytes() / types.input.size());
  const ScanPlan plan = plan_scan(queue.device_info(), types, path, count);
  if (!plan.is_single_pass()) return false;
  const Array in(all.in.buffer(), Layout(types.input, {count}), all.in.offset());
  const Array out(all.out.buffer(), Layout(types.value, {count}), all.out.offset());
  Scanner(queue, types, op, plan).scan({in, in, out, all.mode});
  return true;
}

// Packed rows are the segments of one line, and a few packed columns are the lanes of one.
bool scan_in_one_pass(const Level& all, const Operator& op, ScanPath path, const ScanTypes& types) {
  const auto are_packed = [&](Order order) {
    return !types.segmented && all.in.layout().is_contiguous(order) && all.out.layout().is_contiguous(order);
  };
  const std::int64_t length = all.in.shape().back();
  if (are_packed(Order::c)) return scan_as_one(all, op, path, {types.input, types.value, true, length});
  const std::size_t lanes = all.in.size() / length;
  const bool fit_a_vector = types.is_plain() && types.value.kind() != Dtype::Kind::structure && lanes <= most_lanes &&
                            std::cmp_less_equal(lanes * types.value.size(), vector_bytes);
  if (!are_packed(Order::fortran) || !fit_a_vector) return false;
  const Dtype side_by_side = Dtype::structure("GaSideBySide", {{"lane", types.value, lanes}});
  return scan_as_one(all, in_lanes(op, types.value, lanes), path, {side_by_side, side_by_side});
}

// Writing `out` leaves it alone until it has been read.
Array readable(const Array& array, const Array& out, bool may_coincide) {
  const bool is_safe = !may_overlap(array, out) || (may_coincide && coincide(array, out));
  return is_safe ? array : temporary_copy(out.queue(), array);
}

}  // namespace

Array scan_along(const Array& input, std::size_t axis, const Operator& op, const ScanOptions& options,
                 const ScanTypes& types, int mode) {
  Array result = options.out ? *options.out : allocate_array(input.queue(), Layout(types.value, input.shape()));
  const Array in = with_axis_last(readable(input, result, true), axis);
  const Array heads = options.heads ? with_axis_last(readable(*options.heads, result, false), axis) : in;
  const Array out = with_axis_last(result, axis);
  const Queue& queue = result.queue();
  if (scan_in_one_pass({in, heads, out, mode}, op, options.path, types)) return result;
  const auto scan = [&](const Lines& lines) {
    const ScanPlan plan = plan_lines(queue.device_info(), types, options.path, lines.shape(), ScanPlan::Along::scanned);
    Scanner(queue, types, op, plan).scan_lines(lines);
  };
  if (const std::optional<Lines> lines = find_lines({in, heads, out, mode})) {
    scan(*lines);
    return result;
  }
  const Array packed = temporary_copy(queue, in);
  const Array scanned =
      types.input == types.value ? packed : allocate_array(queue, Layout(types.value, in.shape()), "scratch");
  scan(packed_lines({packed, options.heads ? temporary_copy(queue, heads) : packed, scanned, mode}));
  out.assign(scanned);
  return result;
}

Array reduce_along(const Array& input, std::size_t axis, const Operator& op, ScanPath path, const ScanTypes& types) {
  const Queue& queue = input.queue();
  const Array in = with_axis_last(input, axis);
  const std::int64_t length = in.shape().back();
  Array result = allocate_array(queue, Layout(types.value, Shape(in.shape().begin(), in.shape().end() - 1)));
  if (input.size() == 0 || input.size() == length) {
    result.assign(reduce(input, op, {.dtype = types.value, .path = path}));
    return result;
  }
  const auto level_of = [&](const Array& items) {
    return Level{items, items, repeated(result, length), op.identity.empty() ? 0 : from_identity};
  };
  const std::optional<Lines> found = find_lines(level_of(in));
  const Lines lines = found ? *found : packed_lines(level_of(temporary_copy(queue, in)));
  const ScanPlan plan = plan_lines(queue.device_info(), types, path, lines.shape(), ScanPlan::Along::reduced);
  Scanner(queue, types, op, plan).reduce_lines(lines);
  return result;
}

}  // namespace gpuassay::detail
