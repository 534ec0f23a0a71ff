#pragma once

#include <cstdint>
#include <string_view>

#include "gpuassay/host_array.hpp"

namespace gpuassay {

/// The values at which arithmetic most often goes wrong. For floats: NaN, and both signs of infinity, the largest
/// number, the least normal and denormal ones, zero, and some around 1. For integers: the ends of the range, masks of
/// bits and small numbers. They are at most 25, so that all pairs are few.
HostArray special_values(const Dtype& dtype);

/// Random inputs from a counter, keyed by a seed and a case's name. docs/formats.md specifies the numbers, so
/// that any language can draw the same ones. Each element takes one word.
class Inputs {
 public:
  Inputs(std::uint64_t seed, std::string_view name);

  /// The next 64 random bits.
  std::uint64_t word();
  /// A whole number from `low` to `high`, both included, less than 2^32 apart.
  std::int64_t between(std::int64_t low, std::int64_t high);

  /// Such whole numbers, in any number type.
  HostArray integers(const Dtype& dtype, const Shape& shape, std::int64_t low, std::int64_t high);
  /// Integers over their type's whole range, floats in [-1, 1), or either bool.
  HostArray values(const Dtype& dtype, const Shape& shape);
  /// The special values of the type, as far as they fit, and after them any bits at all. No NaN is a signalling one.
  HostArray with_specials(const Dtype& dtype, const Shape& shape);
  /// Bytes of any value, as uint8.
  HostArray bytes(std::int64_t count) { return values(Dtype::of<std::uint8_t>(), {count}); }

 private:
  template <class T, class Draw>
  void fill(std::span<T> values, Draw draw);

  std::uint64_t state_;
};

}  // namespace gpuassay
