#pragma once

// The reference for every call that moves a rectangle.

#include <algorithm>
#include <array>
#include <span>

#include "gpuassay/inputs.hpp"

namespace gpuassay::cases {

/// Along a row, across rows, and across slices.
using Triple = std::array<std::size_t, 3>;

/// Where a box lies in linear memory. The first axis is in bytes.
struct Box {
  Triple origin = {};
  std::size_t row_pitch = 0;
  std::size_t slice_pitch = 0;

  /// One that has `extent`, and no gaps.
  static Box dense(const Triple& extent) { return {{}, extent[0], extent[0] * extent[1]}; }

  /// One that has `extent` at a random origin, with random gaps. Its rows start at multiples of `unit` bytes.
  static Box draw(Inputs& inputs, const Triple& extent, std::size_t unit = 1) {
    const auto few = [&] { return static_cast<std::size_t>(inputs.between(0, 3)); };
    const Triple origin{few() * unit, few(), few()};
    const std::size_t row_pitch = origin[0] + extent[0] + few() * unit;
    return {origin, row_pitch, row_pitch * (origin[1] + extent[1] + few())};
  }

  std::size_t offset(std::size_t row = 0, std::size_t slice = 0) const {
    return origin[0] + (origin[1] + row) * row_pitch + (origin[2] + slice) * slice_pitch;
  }
  /// Memory that holds it, and a slice more.
  std::int64_t bytes(const Triple& extent) const { return static_cast<std::int64_t>(offset(extent[1], extent[2])); }
};

/// Up to 40 units in a row, 5 rows and `slices` slices.
inline Triple draw_extent(Inputs& inputs, std::int64_t slices, std::size_t unit = 1) {
  const auto up_to = [&](std::int64_t most) { return static_cast<std::size_t>(inputs.between(1, most)); };
  return {up_to(40) * unit, up_to(5), up_to(slices)};
}

inline void copy_box(std::byte* to, const Box& to_box, const std::byte* from, const Box& from_box,
                     const Triple& extent) {
  for (std::size_t slice = 0; slice < extent[2]; ++slice) {
    for (std::size_t row = 0; row < extent[1]; ++row) {
      std::copy_n(from + from_box.offset(row, slice), extent[0], to + to_box.offset(row, slice));
    }
  }
}

/// `to`, after a box of `from` has been copied into it.
inline HostArray with_box(HostArray to, const Box& to_box, const HostArray& from, const Box& from_box,
                          const Triple& extent) {
  copy_box(to.bytes().data(), to_box, from.bytes().data(), from_box, extent);
  return to;
}

/// So many bytes of a pattern that repeats.
inline HostArray repeated(std::span<const std::byte> pattern, std::size_t bytes) {
  HostArray all(Dtype::of<std::uint8_t>(), {static_cast<std::int64_t>(bytes)});
  for (std::size_t index = 0; index < bytes; ++index) {
    all.bytes()[index] = pattern[index % pattern.size()];
  }
  return all;
}

}  // namespace gpuassay::cases
