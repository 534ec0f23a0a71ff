#include "array_access.hpp"

#include <fmt/core.h>

#include "context_state.hpp"
#include "gpuassay/error.hpp"
#include "strides.hpp"

namespace gpuassay::detail {

bool may_overlap(const Array& left, const Array& right) {
  if (&left.buffer().block() != &right.buffer().block() || left.size() == 0 || right.size() == 0) return false;
  const auto distance = static_cast<std::int64_t>(start_of(right)) - static_cast<std::int64_t>(start_of(left));
  const Reach first = reach(left.layout());
  const Reach second = reach(right.layout());
  return first.first < second.end + distance && second.first + distance < first.end;
}

bool coincide(const Array& left, const Array& right) {
  return &left.buffer().block() == &right.buffer().block() && start_of(left) == start_of(right) &&
         left.dtype().size() == right.dtype().size() && left.shape() == right.shape() &&
         left.layout().strides() == right.layout().strides();
}

void require_writable(const Array& array, std::string_view what) {
  if (has_distinct_elements(array.layout())) return;
  throw ArgumentError(fmt::format("{} (strides {}) repeats its elements, so cannot be written; copy it first", what,
                                  to_string(array.layout().strides())));
}

Array temporary_copy(const Queue& queue, const Array& array) {
  Array copy = allocate_array(queue, Layout(array.dtype(), array.shape()), "temporary copy");
  copy.assign(array);
  return copy;
}

}  // namespace gpuassay::detail
