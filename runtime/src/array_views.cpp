// The members of Array that make views, and move no data.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "array_access.hpp"
#include "gpuassay/error.hpp"
#include "strides.hpp"

namespace gpuassay {
namespace {

using detail::to_string;

void require_axis(const Array& array, std::size_t axis) {
  if (axis < array.shape().size()) return;
  throw ArgumentError(fmt::format("an array of shape {} has no axis {}", to_string(array.shape()), axis));
}

// A slice's bound as Python resolves it. Going backwards, -1 stands for "before the first".
std::int64_t resolve_bound(std::int64_t bound, std::int64_t extent, bool backwards) {
  const std::int64_t lowest = backwards ? -1 : 0;
  return std::clamp(bound < 0 ? bound + extent : bound, lowest, extent + lowest);
}

}  // namespace

Array::Array(Buffer buffer, Layout layout, std::size_t offset)
    : buffer_(std::move(buffer)), layout_(std::move(layout)), offset_(offset) {
  const detail::Reach reach = detail::reach(layout_);
  const auto start = static_cast<std::int64_t>(offset_);
  const auto room = static_cast<std::int64_t>(buffer_.nbytes());
  if (offset_ > buffer_.nbytes() || start + reach.first < 0 || start + reach.end > room) {
    throw ArgumentError(fmt::format("{} with strides {} at offset {} does not fit in a buffer of {} bytes", describe(),
                                    to_string(layout_.strides()), offset_, room));
  }
  const auto alignment = static_cast<std::int64_t>(dtype().alignment());
  const auto misaligned = [&](std::int64_t bytes) { return bytes % alignment != 0; };
  if (misaligned(static_cast<std::int64_t>(detail::start_of(*this))) ||
      std::any_of(layout_.strides().begin(), layout_.strides().end(), misaligned)) {
    throw ArgumentError(fmt::format("{} needs its start (byte {}) and strides {} aligned to {} bytes", describe(),
                                    detail::start_of(*this), to_string(layout_.strides()), alignment));
  }
}

std::string Array::describe() const {
  return fmt::format("{} array of shape {} on {}", dtype().name(), to_string(shape()), queue().device_info().id);
}

Array Array::on(const Queue& queue) const {
  return {buffer_.on(queue), layout_, offset_};
}

Array Array::slice(const Slice& range, std::size_t axis) const {
  require_axis(*this, axis);
  if (range.step == 0) throw ArgumentError("a slice's step cannot be zero");
  const std::int64_t extent = shape()[axis];
  const bool backwards = range.step < 0;
  const std::int64_t start = resolve_bound(range.start.value_or(backwards ? extent : 0), extent, backwards);
  const std::int64_t stop = resolve_bound(range.stop.value_or(backwards ? -extent - 1 : extent), extent, backwards);
  const std::int64_t direction = backwards ? -1 : 1;
  const std::int64_t count = (stop - start) * direction > 0 ? (stop - start - direction) / range.step + 1 : 0;

  Shape new_shape = shape();
  Strides strides = layout_.strides();
  const std::int64_t shift = count > 0 && size() > 0 ? start * strides[axis] : 0;
  new_shape[axis] = count;
  if (count > 1) strides[axis] *= range.step;
  return {buffer_, Layout(dtype(), std::move(new_shape), std::move(strides)), offset_ + shift};
}

Array Array::index(std::int64_t position, std::size_t axis) const {
  require_axis(*this, axis);
  const std::int64_t extent = shape()[axis];
  if (position < -extent || position >= extent) {
    throw ArgumentError(fmt::format("index {} is outside axis {}, whose extent is {}", position, axis, extent));
  }
  Shape new_shape = shape();
  Strides strides = layout_.strides();
  const std::int64_t shift = size() > 0 ? (position < 0 ? position + extent : position) * strides[axis] : 0;
  new_shape.erase(new_shape.begin() + static_cast<std::ptrdiff_t>(axis));
  strides.erase(strides.begin() + static_cast<std::ptrdiff_t>(axis));
  return {buffer_, Layout(dtype(), std::move(new_shape), std::move(strides)), offset_ + shift};
}

Array Array::transpose(const std::vector<std::size_t>& axes) const {
  std::vector<std::size_t> reversed(layout_.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const std::vector<std::size_t>& order = axes.empty() ? reversed : axes;
  if (!std::is_permutation(order.begin(), order.end(), reversed.begin(), reversed.end())) {
    throw ArgumentError(fmt::format("to transpose shape {}, name each of its axes once", to_string(shape())));
  }
  Shape new_shape;
  Strides strides;
  for (const std::size_t axis : order) {
    new_shape.push_back(shape()[axis]);
    strides.push_back(layout_.strides()[axis]);
  }
  return {buffer_, Layout(dtype(), std::move(new_shape), std::move(strides)), offset_};
}

Array Array::broadcast_to(const Shape& new_shape) const {
  if (new_shape == shape()) return *this;
  if (detail::broadcast(shape(), new_shape) != new_shape) {
    throw ArgumentError(fmt::format("shape {} cannot be broadcast to {}", to_string(shape()), to_string(new_shape)));
  }
  Strides strides(new_shape.size());
  const std::size_t added = new_shape.size() - layout_.rank();
  for (std::size_t axis = 0; axis < layout_.rank(); ++axis) {
    if (shape()[axis] != 1) strides[added + axis] = layout_.strides()[axis];
  }
  return {buffer_, Layout(dtype(), new_shape, std::move(strides)), offset_};
}

Array Array::reshape(const Shape& new_shape) const {
  Layout reshaped(dtype(), new_shape);
  if (reshaped.size() != size()) {
    throw ArgumentError(fmt::format("shape {} has {} elements, and {} has {}", to_string(shape()), size(),
                                    to_string(new_shape), reshaped.size()));
  }
  const Array source = layout_.is_contiguous() ? *this : copy();
  return {source.buffer_, std::move(reshaped), source.offset_};
}

}  // namespace gpuassay
