// A CPU has a kernel for lines. Elsewhere they are put end to end, as the segments of one scan.

#include "scan_axis.hpp"

#include <numeric>

#include "array_access.hpp"
#include "context_state.hpp"
#include "scanner.hpp"
#include "strides.hpp"

namespace gpuassay::detail {
namespace {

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

// The arrays have their lines along the last axis. Gives false if the path or their layouts do not allow it.
bool run_on_cpu(const Level& lines, const Operator& op, const ScanTypes& types, ScanPath path, ScanPlan::Lines kind) {
  const Queue& queue = lines.out.queue();
  ScanPlan plan = plan_scan(queue.device_info(), types, path, lines.in.size());
  const Layout heads = items_at(lines.heads, 0).layout();
  const Layout out = items_at(lines.out, 0).layout();
  const Layout in = items_at(lines.in, 0).layout();
  Axes starts = merge_axes({&heads, &out, &in}, Visit::in_memory_order_of_last);
  if (!plan.is_cpu() || starts.extents.size() > 2) return false;
  std::array<LineAxis, 2> axes{};
  for (std::size_t axis = 0; axis < starts.extents.size(); ++axis) {
    axes.at(axis) = {starts.extents[axis], starts.strides[2][axis], starts.strides[0][axis], starts.strides[1][axis]};
  }
  plan.lines = kind;
  plan.span = lines_in_span(queue.device_info(), in.size(), lines.in.shape().back());
  Scanner(queue, types, op, plan)
      .run_lines({first_line(lines.in), first_line(lines.heads), first_line(lines.out), lines.mode}, axes);
  return true;
}

// `options.heads` may start further segments inside the lines.
Array scan_as_segments(const Queue& queue, const Array& lines, const Operator& op, ScanOptions options, int mode) {
  const Array heads = allocate_array(queue, Layout(Dtype::of<std::uint8_t>(), lines.shape()), "scratch");
  if (options.heads) {
    heads.assign(*options.heads);
  } else {
    heads.buffer().fill(std::byte{0});
  }
  items_at(heads, 0).fill(1);
  options.heads = heads;
  return (mode == from_identity ? exclusive_scan : inclusive_scan)(lines, op, options);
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
  if (!run_on_cpu({in, heads, out, mode}, op, types, options.path, ScanPlan::Lines::scanned)) {
    const std::optional<Array> own_heads = options.heads ? std::optional(heads) : std::nullopt;
    scan_as_segments(result.queue(), in, op, {.out = out, .heads = own_heads, .path = options.path}, mode);
  }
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
  const int mode = op.identity.empty() ? 0 : from_identity;
  if (run_on_cpu({in, in, repeated(result, length), mode}, op, types, path, ScanPlan::Lines::reduced)) return result;
  const ScanOptions options{.dtype = types.value, .path = path};
  Array totals = items_at(scan_as_segments(queue, in, op, options, 0), -1);
  // The second result of an exclusive scan combines the identity with the first item.
  if (mode == from_identity) totals = items_at(scan_as_segments(queue, repeated(totals, 2), op, options, mode), 1);
  result.assign(totals);
  return result;
}

}  // namespace gpuassay::detail
