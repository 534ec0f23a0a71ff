#pragma once

#include <bit>
#include <cstdint>

#include "rounding.hpp"

namespace gpuassay::detail {

/// A GaDivisor, with which a kernel divides a number under 2^31 by a multiplication and a shift.
struct Divisor {
  static Divisor of(std::size_t value) {
    const auto by = static_cast<std::uint32_t>(value);
    const std::uint32_t shift = 31 + std::bit_width(by - 1);
    return {by, static_cast<std::uint32_t>(divide_up(std::uint64_t{1} << shift, by)), shift};
  }

  std::uint32_t value = 1;
  std::uint32_t multiplier = 1;
  std::uint32_t shift = 0;
};

}  // namespace gpuassay::detail
