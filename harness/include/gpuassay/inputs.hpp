#pragma once

#include <cstdint>
#include <string_view>

#include "gpuassay/host_array.hpp"

namespace gpuassay {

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
  /// Bytes of any value, as uint8.
  HostArray bytes(std::int64_t count) { return values(Dtype::of<std::uint8_t>(), {count}); }

 private:
  std::uint64_t state_;
};

}  // namespace gpuassay
