#include "array.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace server {
namespace {

// A map is made on the host.
constexpr std::ptrdiff_t longest_map = std::ptrdiff_t{1} << 26;

// The positive step from each element to the next in C order, if it is always the same.
std::optional<std::ptrdiff_t> step_of(const Array& array) {
  std::optional<std::ptrdiff_t> step;
  std::ptrdiff_t passed = 1;
  for (std::ptrdiff_t axis = array.axes() - 1; axis >= 0 && array.size() > 0; --axis) {
    if (array.shape[axis] == 1) continue;
    if (!step) step = array.strides[axis];
    if (*step <= 0 || array.strides[axis] != *step * passed) return std::nullopt;
    passed *= array.shape[axis];
  }
  return step.value_or(1);
}

Range with_step(Range range, std::ptrdiff_t step) {
  range.step = step;
  return range;
}

// The place of each element in the array's memory.
Range map_of(const Array& array) {
  require(array.size() <= longest_map, "an index for each element of such a view, and there are too many");
  std::vector<std::int64_t> places(array.size(), array.whole.first);
  std::ptrdiff_t passed = 1;
  for (std::ptrdiff_t axis = array.axes() - 1; axis >= 0; --axis) {
    for (std::ptrdiff_t index = 0; index < array.size(); ++index) {
      places[index] += index / passed % array.shape[axis] * array.strides[axis];
    }
    passed *= array.shape[axis];
  }
  Range map = allocate(type_named("int64"), array.size());
  map.type->copy_from_host(places.data(), map);
  return map;
}

Range from_start(const Array& array) {
  return array.whole.part(-array.whole.first, 0);
}

}  // namespace

void require(bool holds, const std::string& what) {
  if (!holds) throw Unsupported("Boost.Compute needs " + what);
}

std::ptrdiff_t count_of(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), std::ptrdiff_t{1}, std::multiplies<>());
}

Array shaped(const Range& range, const Shape& shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::ptrdiff_t{1}, std::multiplies<>());
  return {range, shape, strides};
}

Array make_array(const Algorithms& type, const Shape& shape) {
  if (std::ranges::any_of(shape, [](std::ptrdiff_t extent) { return extent < 0; }))
    throw std::invalid_argument("an extent is negative");
  return shaped(allocate(type, count_of(shape)), shape);
}

Array filled_array(const Algorithms& type, const Shape& shape, Number value) {
  Array array = make_array(type, shape);
  type.fill(array.whole, type.kind == 'b' ? value != 0 : value);
  return array;
}

Array strided_view(const Array& base, const Shape& shape, const Shape& strides, std::ptrdiff_t offset) {
  return {base.whole.part(offset, count_of(shape)), shape, strides};
}

Shape common_shape(const Shape& left, const Shape& right) {
  Shape common = left.size() > right.size() ? left : right;
  const Shape& shorter = left.size() > right.size() ? right : left;
  std::transform(shorter.rbegin(), shorter.rend(), common.rbegin(), common.rbegin(), [](auto one, auto other) {
    if (one != other && one != 1 && other != 1) throw std::invalid_argument("the shapes do not match");
    return one == 1 ? other : one;
  });
  return common;
}

Array broadcast(const Array& array, const Shape& shape) {
  if (common_shape(array.shape, shape) != shape) throw std::invalid_argument("the shapes do not match");
  Shape strides(shape.size());
  std::transform(array.shape.rbegin(), array.shape.rend(), array.strides.rbegin(), strides.rbegin(),
                 [](auto extent, auto stride) { return extent == 1 ? 0 : stride; });
  return strided_view(array, shape, strides, 0);
}

std::ptrdiff_t checked_axis(std::ptrdiff_t axis, std::ptrdiff_t axes) {
  if (axis < -axes || axis >= axes) throw std::invalid_argument("there is no axis " + std::to_string(axis));
  return axis < 0 ? axis + axes : axis;
}

Array move_axis(const Array& array, std::ptrdiff_t from, std::ptrdiff_t to) {
  Array moved = array;
  for (Shape* list : {&moved.shape, &moved.strides}) {
    const auto old_place = list->begin() + checked_axis(from, array.axes());
    const std::ptrdiff_t value = *old_place;
    list->erase(old_place);
    list->insert(list->begin() + checked_axis(to, array.axes()), value);
  }
  return moved;
}

Array slice_axis(const Array& array, std::ptrdiff_t axis, std::ptrdiff_t start, std::ptrdiff_t count) {
  Shape shape = array.shape;
  shape.at(axis) = count;
  return strided_view(array, shape, array.strides, start * array.strides[axis]);
}

bool is_dense(const Array& array) {
  return step_of(array) == 1;
}

Range dense(const Array& array) {
  return is_dense(array) ? array.whole : copy_of(array).whole;
}

Array copy_of(const Array& array) {
  Array copy = make_array(array.type(), array.shape);
  if (const auto step = step_of(array)) {
    array.type().copy(with_step(array.whole, *step), copy.whole);
  } else {
    array.type().gather(map_of(array), from_start(array), copy.whole);
  }
  return copy;
}

Array converted(const Array& array, const Algorithms& type) {
  if (&type == &array.type()) return array;
  Range from = dense(array);
  if (type.kind == 'b') {
    const Range flags = allocate(array.type(), array.size());
    array.type().transform(from, flags, {"", "a != 0"});
    from = flags;
  }
  Array result = make_array(type, array.shape);
  array.type().copy(from, result.whole);
  return result;
}

void assign(const Array& to, const Array& from) {
  require(&to.type() == &from.type(), "an explicit conversion from " + from.type().dtype + " to " + to.type().dtype);
  // The ranges of a copy must not overlap.
  const Array stretched = broadcast(from, to.shape);
  const Range source = from.whole.memory == to.whole.memory ? copy_of(stretched).whole : dense(stretched);
  if (const auto step = step_of(to)) {
    to.type().copy(source, with_step(to.whole, *step));
  } else {
    to.type().copy(source, map_of(to), from_start(to));
  }
}

}  // namespace server
