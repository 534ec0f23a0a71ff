#pragma once

#include <cstddef>
#include <cstdint>

namespace gpuassay::detail {

/// The most that a work-item loads at once.
inline constexpr std::int64_t vector_bytes = 16;
/// The least that a GPU's memory moves.
inline constexpr std::int64_t sector_bytes = 32;
inline constexpr std::int64_t cache_line_bytes = 128;
inline constexpr std::size_t warp_size = 32;

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return divide_up(value, multiple) * multiple;
}

/// The size, up to `most` and in whole units, that cuts `extent` into parts of which the last is about as full as the
/// others.
constexpr std::size_t even_part(std::size_t extent, std::size_t most, std::size_t unit = 1) {
  return round_up(divide_up(extent, divide_up(extent, most - most % unit)), unit);
}

}  // namespace gpuassay::detail
