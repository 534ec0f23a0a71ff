#pragma once

// The arrays and numbers that operations take and give.

#include "classes.hpp"

namespace gpuassay::python {

inline const Array& to_array(const object& value, const char* role) {
  return require<Array>(value, role, "a device array (upload host data with ctx.array)");
}

inline std::optional<Array> to_optional_array(const object& value, const char* role) {
  return value.is_none() ? std::nullopt : std::optional(to_array(value, role));
}

inline Operand to_operand(const object& value) {
  if (const Array* array = find<Array>(value)) return *array;
  if (const std::optional<Scalar> number = as_scalar(value)) return *number;
  refuse(value, "an operand", "a number or a device array (upload host data with ctx.array)");
}

/// `out` itself if one was given.
inline object result_or(const object& out, Array result) {
  return out.is_none() ? wrap(std::move(result)) : out;
}

/// The value of a 0-d array, as a NumPy scalar.
object download_scalar(const Array& array);

}  // namespace gpuassay::python
