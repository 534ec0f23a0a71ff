#pragma once

// Boost.Compute has ranges and no axes. An Array says which range, or which adaptor of its iterator, stands for a view.

#include <optional>

#include "algorithms.hpp"

namespace server {

using Shape = std::vector<std::ptrdiff_t>;

struct Array {
  Range whole;  ///< From the element whose indices are all 0, with as many elements as the array has.
  Shape shape;
  Shape strides;

  const Algorithms& type() const { return *whole.type; }
  std::ptrdiff_t size() const { return whole.count; }
  std::ptrdiff_t axes() const { return std::ssize(shape); }
};

/// Throws Unsupported unless it `holds`.
void require(bool holds, const std::string& what);

std::ptrdiff_t count_of(const Shape& shape);
/// An array in C order on a range.
Array shaped(const Range& range, const Shape& shape);
Array make_array(const Algorithms& type, const Shape& shape);
Array filled_array(const Algorithms& type, const Shape& shape, Number value);

Array strided_view(const Array& base, const Shape& shape, const Shape& strides, std::ptrdiff_t offset);
Array broadcast(const Array& array, const Shape& shape);
Shape common_shape(const Shape& left, const Shape& right);
/// A negative axis counts from the last.
std::ptrdiff_t checked_axis(std::ptrdiff_t axis, std::ptrdiff_t axes);
Array move_axis(const Array& array, std::ptrdiff_t from, std::ptrdiff_t to);
Array slice_axis(const Array& array, std::ptrdiff_t axis, std::ptrdiff_t start, std::ptrdiff_t count);

bool is_dense(const Array& array);
/// The elements in C order: the array's own range if it is dense, and otherwise a copy.
Range dense(const Array& array);
Array copy_of(const Array& array);
/// The array itself if it has that type.
Array converted(const Array& array, const Algorithms& type);
/// Broadcasts `from`, which has the same type.
void assign(const Array& to, const Array& from);

}  // namespace server
