#pragma once

// Where an array's elements are, for the operations that read and write them.

#include <string_view>

#include "gpuassay/array.hpp"

namespace gpuassay::detail {

/// The unsigned integer of a type's alignment, in which its bytes can be moved.
inline Dtype word_of(const Dtype& dtype) {
  return Dtype::number(Dtype::Kind::unsigned_integer, dtype.alignment());
}

inline bool is_float16(const Dtype& dtype) {
  return dtype.kind() == Dtype::Kind::floating && dtype.size() == 2;
}

/// Where the first element is in the whole allocation.
inline std::size_t start_of(const Array& array) {
  return array.buffer().offset() + array.offset();
}

/// The bytes of a contiguous array.
inline Buffer bytes_of(const Array& array) {
  return array.buffer().slice(array.offset(), array.offset() + array.layout().nbytes());
}

/// The bytes from the start of one buffer to the start of another, or none if they can have no byte in common.
std::optional<std::int64_t> distance(const Buffer& from, const Buffer& to);

/// False only if two arrays have no byte in common.
bool may_overlap(const Array& left, const Array& right);

/// Whether each position of one is the same memory as that position of the other.
bool coincide(const Array& left, const Array& right);

/// An ArgumentError about `what`, unless every position of the array has memory of its own.
void require_writable(const Array& array, std::string_view what);

/// An ArgumentError if a call names both an output and a result type, and they disagree.
void require_one_result_type(const std::optional<Array>& out, const std::optional<Dtype>& dtype);

/// A contiguous copy that is made on `queue`, and bound to it.
Array temporary_copy(const Queue& queue, const Array& array, Order order = Order::c);

}  // namespace gpuassay::detail
