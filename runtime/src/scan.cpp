#include "gpuassay/scan.hpp"

#include <fmt/core.h>

#include "array_access.hpp"
#include "context_state.hpp"
#include "gpuassay/error.hpp"
#include "scan_axis.hpp"
#include "scan_source.hpp"
#include "scanner.hpp"
#include "strides.hpp"

namespace gpuassay {
namespace {

using detail::from_identity;
using detail::Scanner;
using Kind = Dtype::Kind;

// The elements in C order as one axis, if a single stride steps through them.
std::optional<Array> as_line(const Array& array) {
  if (array.layout().rank() == 1) return array;
  if (array.layout().is_contiguous()) return array.reshape({array.size()});
  const detail::Axes axes = detail::merge_axes({&array.layout()}, detail::Visit::in_c_order);
  if (axes.extents.size() != 1) return std::nullopt;
  return Array(array.buffer(), Layout(array.dtype(), axes.extents, axes.strides[0]), array.offset());
}

bool is_reversed(const Array& array) {
  if (array.layout().is_contiguous()) return false;
  const std::optional<Array> line = as_line(array);
  return line && line->layout().strides()[0] == -static_cast<std::int64_t>(array.dtype().size());
}

Array copied_to_line(const Queue& queue, const Array& array) {
  return detail::temporary_copy(queue, array).reshape({array.size()});
}

// A line to read from, which writing `out` leaves alone until it has been read.
Array readable_line(const Array& array, const Array& out, bool may_coincide) {
  const std::optional<Array> line = as_line(array);
  const bool safe = line && (!detail::may_overlap(*line, out) || (may_coincide && detail::coincide(*line, out)));
  return safe ? *line : copied_to_line(out.queue(), array);
}

void require_types(const DeviceInfo& device, const detail::ScanTypes& types) {
  for (const Dtype* dtype : {&types.input, &types.value}) {
    detail::require_dtype_support(device, *dtype);
    if (detail::is_float16(*dtype)) {
      throw Unsupported("scans do not take float16; convert it first with astype");
    }
  }
  const bool numbers = types.input.kind() != Kind::structure && types.value.kind() != Kind::structure;
  if (types.input != types.value && (!numbers || types.value.kind() == Kind::boolean)) {
    throw ArgumentError(
        fmt::format("cannot combine {} items as {}; convert them first", types.input.name(), types.value.name()));
  }
}

void require_companion(const Array& input, const Array& other, std::string_view role) {
  detail::require_same_context(input.queue(), other.queue(), role);
  if (other.shape() == input.shape()) return;
  throw ArgumentError(fmt::format("{} has shape {}, and the input {}", role, detail::to_string(other.shape()),
                                  detail::to_string(input.shape())));
}

void require_options(const Array& input, const ScanOptions& options) {
  if (options.out) {
    require_companion(input, *options.out, "`out`");
    detail::require_writable(*options.out, "`out`");
    detail::require_one_result_type(options.out, options.dtype);
  }
  if (options.heads) {
    require_companion(input, *options.heads, "`heads`");
    if (options.heads->dtype().size() != 1) {
      throw ArgumentError(fmt::format("`heads` must be bool, int8 or uint8, not {}", options.heads->dtype().name()));
    }
  }
}

std::size_t require_axis(const Array& input, int axis) {
  const auto rank = static_cast<int>(input.layout().rank());
  if (axis < -rank || axis >= rank) throw ArgumentError(fmt::format("a {} has no axis {}", input.describe(), axis));
  return axis < 0 ? axis + rank : axis;
}

Array scan(const Array& input, const Operator& op, const ScanOptions& options, int mode) {
  require_options(input, options);
  const Queue& queue = options.out ? options.out->queue() : input.queue();
  const detail::ScanTypes types{input.dtype(),
                                options.out ? options.out->dtype() : options.dtype.value_or(input.dtype()),
                                options.heads.has_value()};
  require_types(queue.device_info(), types);
  if (mode == from_identity) detail::require_fitting_identity(op, types.value);
  if (options.axis) {
    const std::size_t axis = require_axis(input, *options.axis);
    if (input.size() > input.shape()[axis]) return detail::scan_along(input, axis, op, options, types, mode);
  }
  detail::ScanPlan plan = detail::plan_scan(queue.device_info(), types, options.path, input.size());
  plan.reads_backwards = plan.packs_are_vectors && is_reversed(input);
  Scanner scanner(queue, types, op, plan);

  const std::optional<Array> direct = options.out ? as_line(*options.out) : std::nullopt;
  const Array out = direct ? *direct : detail::allocate_array(queue, Layout(types.value, {input.size()}));
  const Array in = readable_line(input, out, true);
  scanner.scan({in, options.heads ? readable_line(*options.heads, out, false) : in, out, mode});
  if (!options.out) return input.layout().rank() == 1 ? out : out.reshape(input.shape());
  if (!direct) options.out->assign(out.reshape(input.shape()));
  return *options.out;
}

}  // namespace

Array inclusive_scan(const Array& input, const Operator& op, const ScanOptions& options) {
  return scan(input, op, options, 0);
}

Array exclusive_scan(const Array& input, const Operator& op, const ScanOptions& options) {
  return scan(input, op, options, from_identity);
}

Array reduce(const Array& input, const Operator& op, const ReduceOptions& options) {
  const Queue& queue = input.queue();
  const detail::ScanTypes types{input.dtype(), options.dtype.value_or(input.dtype())};
  require_types(queue.device_info(), types);
  detail::require_fitting_identity(op, types.value);
  if (options.axis) return detail::reduce_along(input, require_axis(input, *options.axis), op, options.path, types);
  Scanner scanner(queue, types, op, detail::plan_reduce(queue.device_info(), types, options.path, input.size()));
  const Array out = detail::allocate_array(queue, Layout(types.value, {1}));
  const Array in = readable_line(input, out, false);
  scanner.reduce({in, in, out, op.identity.empty() ? 0 : from_identity});
  return out.index(0);
}

}  // namespace gpuassay
