#include "array_access.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "context_state.hpp"
#include "gpuassay/error.hpp"
#include "strides.hpp"

namespace gpuassay::detail {
namespace {

// Whether the arrays keep to different parts of each period of memory, as even and odd items or two columns do.
bool interleave(const Layout& left, const Layout& right, std::int64_t distance, std::int64_t period) {
  const Reach first = reach(left, period);
  const Reach second = reach(right, period);
  const std::int64_t start = ((second.first + distance - first.first) % period + period) % period;
  return start >= first.end - first.first && start + second.end - second.first <= period;
}

}  // namespace

std::optional<std::int64_t> distance(const Buffer& from, const Buffer& to) {
  // One library's array can be borrowed twice, and ours can come back borrowed.
  if (&from.block() != &to.block() && !from.block().is_borrowed() && !to.block().is_borrowed()) return std::nullopt;
  return static_cast<std::int64_t>((to.native_handle() + to.offset()) - (from.native_handle() + from.offset()));
}

bool may_overlap(const Array& left, const Array& right) {
  const std::optional<std::int64_t> between = distance(left.buffer(), right.buffer());
  if (!between || left.size() == 0 || right.size() == 0) return false;
  const std::int64_t apart = *between + static_cast<std::int64_t>(right.offset() - left.offset());
  const Reach first = reach(left.layout());
  const Reach second = reach(right.layout());
  if (first.first >= second.end + apart || second.first + apart >= first.end) return false;
  const Strides& periods = left.layout().strides();
  return std::none_of(periods.begin(), periods.end(), [&](std::int64_t period) {
    return period != 0 && interleave(left.layout(), right.layout(), apart, std::abs(period));
  });
}

bool coincide(const Array& left, const Array& right) {
  return distance(left.buffer(), right.buffer()) == static_cast<std::int64_t>(left.offset() - right.offset()) &&
         left.dtype().size() == right.dtype().size() && left.shape() == right.shape() &&
         left.layout().strides() == right.layout().strides();
}

void require_writable(const Array& array, std::string_view what) {
  if (has_distinct_elements(array.layout())) return;
  throw ArgumentError(fmt::format("{} (strides {}) repeats its elements, so cannot be written; copy it first", what,
                                  to_string(array.layout().strides())));
}

void require_one_result_type(const std::optional<Array>& out, const std::optional<Dtype>& dtype) {
  if (!out || !dtype || out->dtype() == *dtype) return;
  throw ArgumentError(fmt::format("`out` is a {}, but `dtype` is {}", out->describe(), dtype->name()));
}

Array temporary_copy(const Queue& queue, const Array& array, Order order) {
  Array copy = allocate_array(queue, Layout(array.dtype(), array.shape(), order), "temporary copy");
  copy.assign(array);
  return copy;
}

}  // namespace gpuassay::detail
