#include <algorithm>
#include <cstring>
#include <numeric>

#include "gpuassay/references.hpp"

namespace gpuassay::reference {
namespace {

std::int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>());
}

// The indices that Python's slice takes from `extent` of them, found by walking.
std::vector<std::int64_t> walk(const Slice& range, std::int64_t extent) {
  const auto from_start = [&](std::int64_t bound) { return bound < 0 ? bound + extent : bound; };
  const bool forwards = range.step > 0;
  std::int64_t index = forwards ? 0 : extent - 1;
  if (range.start)
    index = forwards ? std::max(index, from_start(*range.start)) : std::min(index, from_start(*range.start));
  std::vector<std::int64_t> indices;
  for (; index >= 0 && index < extent; index += range.step) {
    if (range.stop && (forwards ? index >= from_start(*range.stop) : index <= from_start(*range.stop))) break;
    indices.push_back(index);
  }
  return indices;
}

}  // namespace

View::View(Shape shape) : shape_(std::move(shape)), positions_(count_of(shape_)) {
  std::iota(positions_.begin(), positions_.end(), 0);
}

template <class OldPlace>
View View::rearranged(const Shape& shape, OldPlace old_place) const {
  View result(shape);
  for (std::int64_t& position : result.positions_) {
    Shape place(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
      place[axis] = position % shape[axis];
    }
    const Shape old = old_place(std::move(place));
    std::int64_t flat = 0;
    for (std::size_t axis = 0; axis < old.size(); ++axis) {
      flat = flat * shape_[axis] + old[axis];
    }
    position = positions_.at(flat);
  }
  return result;
}

View View::slice(const Slice& range, std::size_t axis) const {
  const std::vector<std::int64_t> indices = walk(range, shape_.at(axis));
  Shape shape = shape_;
  shape[axis] = static_cast<std::int64_t>(indices.size());
  return rearranged(shape, [&](Shape place) {
    place[axis] = indices[place[axis]];
    return place;
  });
}

View View::index(std::int64_t position, std::size_t axis) const {
  const std::int64_t start = position < 0 ? position + shape_.at(axis) : position;
  View result = slice({start, start + 1}, axis);
  result.shape_.erase(result.shape_.begin() + static_cast<std::ptrdiff_t>(axis));
  return result;
}

View View::transpose(const std::vector<std::size_t>& axes) const {
  Shape shape(axes.size());
  std::transform(axes.begin(), axes.end(), shape.begin(), [&](std::size_t axis) { return shape_.at(axis); });
  return rearranged(shape, [&](const Shape& place) {
    Shape old(place.size());
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      old[axes[axis]] = place[axis];
    }
    return old;
  });
}

View View::broadcast_to(const Shape& shape) const {
  return rearranged(shape, [&](const Shape& place) {
    Shape old(place.end() - static_cast<std::ptrdiff_t>(shape_.size()), place.end());
    std::transform(old.begin(), old.end(), shape_.begin(), old.begin(), std::modulus<>());
    return old;
  });
}

HostArray View::read(const HostArray& whole) const {
  HostArray values(whole.dtype(), shape_);
  const std::size_t size = whole.dtype().size();
  for (std::size_t index = 0; index < positions_.size(); ++index) {
    std::memcpy(&values.bytes()[index * size], &whole.bytes()[positions_[index] * size], size);
  }
  return values;
}

void View::write(HostArray& whole, const HostArray& values) const {
  const std::size_t size = whole.dtype().size();
  for (std::size_t index = 0; index < positions_.size(); ++index) {
    std::memcpy(&whole.bytes()[positions_[index] * size], &values.bytes()[index * size], size);
  }
}

}  // namespace gpuassay::reference
