// Finds the lines of arrays along an axis.

#include "scan_axis.hpp"

#include <numeric>
#include <stdexcept>

#include "array_access.hpp"
#include "context_state.hpp"
#include "gpuassay/byte_size.hpp"
#include "scanner.hpp"
#include "strides.hpp"

namespace gpuassay::detail {
namespace {

// From here on a line is worth a launch of its own, which may read it only once.
constexpr std::size_t long_line_bytes = 16 * MiB;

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

bool is_long_and_dense(const Array& line) {
  return line.layout().is_contiguous() && line.layout().nbytes() >= long_line_bytes;
}

void scan_one_by_one(Scanner& scanner, const Level& all) {
  if (all.in.layout().rank() == 1) return scanner.scan(all);
  for (std::int64_t place = 0; place < all.in.shape()[0]; ++place) {
    scan_one_by_one(scanner, {all.in.index(place), all.heads.index(place), all.out.index(place), all.mode});
  }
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
  const std::int64_t length = in.shape().back();
  const ScanPlan plan = plan_lines(queue.device_info(), types, options.path, length, ScanPlan::Along::scanned);
  if (!plan.is_cpu() && is_long_and_dense(first_line(in)) && is_long_and_dense(first_line(out))) {
    Scanner scanner(queue, types, op, plan_scan(queue.device_info(), types, options.path, length));
    scan_one_by_one(scanner, {in, heads, out, mode});
    return result;
  }
  Scanner scanner(queue, types, op, plan);
  if (const std::optional<Lines> lines = find_lines({in, heads, out, mode})) {
    scanner.scan_lines(*lines);
    return result;
  }
  const Array packed = temporary_copy(queue, in);
  const Array scanned =
      types.input == types.value ? packed : allocate_array(queue, Layout(types.value, in.shape()), "scratch");
  scanner.scan_lines(packed_lines({packed, options.heads ? temporary_copy(queue, heads) : packed, scanned, mode}));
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
  Scanner scanner(queue, types, op, plan_lines(queue.device_info(), types, path, length, ScanPlan::Along::reduced));
  const auto level_of = [&](const Array& items) {
    return Level{items, items, repeated(result, length), op.identity.empty() ? 0 : from_identity};
  };
  const std::optional<Lines> lines = find_lines(level_of(in));
  scanner.reduce_lines(lines ? *lines : packed_lines(level_of(temporary_copy(queue, in))));
  return result;
}

}  // namespace gpuassay::detail
