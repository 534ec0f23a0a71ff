#pragma once

#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "gpuassay/dtype.hpp"

namespace gpuassay {

/// One number. A plain C++ number is weak, as Python's are in NumPy 2: it takes the type of the array
/// that it meets.
class GPUASSAY_API Scalar {
 public:
  template <class T>
  requires std::is_arithmetic_v<T> Scalar(T value) : value_(value), dtype_(Dtype::of<T>()) {}

  /// The number that `dtype` stores as these bytes. It is not weak.
  static Scalar from_bytes(const Dtype& dtype, std::span<const std::byte> bytes);

  /// This number with a type of its own, as a NumPy scalar has. It is rounded to a float type; an integer
  /// type must hold it exactly.
  Scalar as(const Dtype& dtype) const;
  /// Whether `dtype` holds this very number.
  bool fits_exactly(const Dtype& dtype) const;
  /// The number as its dtype stores it.
  std::vector<std::byte> bytes() const;

  const Dtype& dtype() const noexcept { return dtype_; }
  bool is_weak() const noexcept { return weak_; }
  /// The number for a message, such as "int32 7".
  std::string describe() const;

 private:
  long double value_;  // Holds every 64-bit integer and every double exactly.
  Dtype dtype_;
  bool weak_ = true;
};

}  // namespace gpuassay
