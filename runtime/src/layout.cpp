#include "gpuassay/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "gpuassay/error.hpp"
#include "strides.hpp"

namespace gpuassay {
namespace {

// Leaves room to add offsets and to step once past the end without overflow.
constexpr std::int64_t max_bytes = std::int64_t{1} << 61;

std::int64_t count_elements(const Dtype& dtype, const Shape& shape) {
  if (shape.size() > max_rank) {
    throw ArgumentError(fmt::format("a shape has at most {} axes, not {}", max_rank, shape.size()));
  }
  auto bytes = static_cast<std::int64_t>(dtype.size());
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) throw ArgumentError(fmt::format("shape {} has a negative extent", detail::to_string(shape)));
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes) || bytes > max_bytes) {
      throw ArgumentError(
          fmt::format("shape {} of {} has too many bytes to count", detail::to_string(shape), dtype.name()));
    }
    count *= extent;
  }
  return count;
}

std::size_t nth_fastest(std::size_t step, std::size_t rank, Order order) {
  return order == Order::c ? rank - 1 - step : step;
}

}  // namespace

Layout::Layout(Dtype dtype, Shape shape, Order order)
    : dtype_(std::move(dtype)), shape_(std::move(shape)), size_(count_elements(dtype_, shape_)) {
  strides_.resize(rank());
  auto stride = static_cast<std::int64_t>(dtype_.size());
  for (std::size_t step = 0; step < rank(); ++step) {
    const std::size_t axis = nth_fastest(step, rank(), order);
    strides_[axis] = stride;
    stride *= std::max<std::int64_t>(shape_[axis], 1);
  }
}

Layout::Layout(Dtype dtype, Shape shape, Strides strides)
    : dtype_(std::move(dtype)),
      shape_(std::move(shape)),
      strides_(std::move(strides)),
      size_(count_elements(dtype_, shape_)) {
  if (strides_.size() != shape_.size()) {
    throw ArgumentError(
        fmt::format("shape {} needs {} strides, not {}", detail::to_string(shape_), shape_.size(), strides_.size()));
  }
  std::int64_t room = max_bytes;
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    const std::int64_t steps = std::max<std::int64_t>(shape_[axis] - 1, 0);
    const std::int64_t longest = steps == 0 ? max_bytes : room / steps;
    if (strides_[axis] > longest || strides_[axis] < -longest) {
      throw ArgumentError(fmt::format("strides {} with shape {} reach too far to count", detail::to_string(strides_),
                                      detail::to_string(shape_)));
    }
    room -= std::abs(strides_[axis]) * steps;
  }
}

bool Layout::is_contiguous(Order order) const noexcept {
  if (size_ == 0) return true;
  auto expected = static_cast<std::int64_t>(dtype_.size());
  for (std::size_t step = 0; step < rank(); ++step) {
    const std::size_t axis = nth_fastest(step, rank(), order);
    if (shape_[axis] != 1 && strides_[axis] != expected) return false;
    expected *= shape_[axis];
  }
  return true;
}

}  // namespace gpuassay
