#pragma once

// What the right results are, worked out by plain host code that shares nothing with the runtime.

#include <array>
#include <span>

#include "gpuassay/elementwise.hpp"
#include "gpuassay/host_array.hpp"
#include "gpuassay/inputs.hpp"
#include "gpuassay/texture.hpp"

namespace gpuassay::reference {

enum class Scan : std::uint8_t { inclusive, exclusive };

/// Scans from left to right, in place. A segment starts at each of `heads` that is not zero.
template <class T, class Combine>
void scan(std::span<T> items, Scan kind, T identity, Combine combine, std::span<const std::uint8_t> heads = {}) {
  T before = identity;
  for (std::size_t index = 0; index < items.size(); ++index) {
    const bool starts = index == 0 || (!heads.empty() && heads[index] != 0);
    if (starts) before = identity;
    const T after = starts && kind == Scan::inclusive ? items[index] : combine(before, items[index]);
    items[index] = kind == Scan::inclusive ? after : before;
    before = after;
  }
}

/// Running sums of numbers, in C order. Integers wrap.
HostArray sums(HostArray items, Scan kind = Scan::inclusive, std::span<const std::uint8_t> heads = {});

/// The most that rounding can move a sum of `count` terms of a float type, in any order, as a share of the sum
/// of their magnitudes (Higham, Accuracy and Stability of Numerical Algorithms, section 4.2).
long double summation_bound(const Dtype& dtype, std::int64_t count);

/// Each element converted as C does, with integers wrapping.
HostArray converted(const HostArray& items, const Dtype& dtype);

/// One arithmetic operation in `dtype`, on operands of one shape or of one element.
HostArray calculate(Arithmetic operation, const HostArray& left, const HostArray& right, const Dtype& dtype);

/// A view of a host array, as the position in it of each element.
class View {
 public:
  /// The whole of an array of this shape.
  explicit View(Shape shape);

  View slice(const Slice& range, std::size_t axis = 0) const;
  View index(std::int64_t position, std::size_t axis = 0) const;
  View transpose(const std::vector<std::size_t>& axes) const;
  View broadcast_to(const Shape& shape) const;
  const Shape& shape() const { return shape_; }

  HostArray read(const HostArray& whole) const;
  void write(HostArray& whole, const HostArray& values) const;

 private:
  /// A view of `shape` whose element at each place is this one's at `old_place(place)`.
  template <class OldPlace>
  View rearranged(const Shape& shape, OldPlace old_place) const;

  Shape shape_;
  std::vector<std::int64_t> positions_;
};

/// A texture unit, after the OpenCL specification (section 8.2 in version 1.2) and the CUDA Programming Guide's
/// appendix on texture fetching. They agree, but for precision and for channels that the texture lacks.
class Sampler {
 public:
  using Texel = std::array<long double, 4>;

  /// `texels` has the channels as its last axis, unless there is just one.
  Sampler(HostArray texels, const TextureOptions& options);

  /// The exact value at (x, y, z). Missing channels read as OpenCL specifies.
  Texel sample(const std::array<float, 3>& coordinates) const;
  /// How far a device may be from that, for texels within [-1, 1], given the bits of its filter weights.
  long double bound(int filter_weight_bits) const;

  /// The type in which a kernel reads a channel: float32, int32 or uint32.
  Dtype read_dtype() const;
  /// Coordinates as float32 of shape (count, 3). They reach well outside a sampled texture, and lie an odd
  /// number of sixteenths into a texel, where rounding cannot pick another. For a linear one they are indices.
  HostArray draw_coordinates(Inputs& inputs, std::int64_t count) const;
  /// Compares a device's reads, of shape (count, 4), in their first `channels` channels.
  void expect_reads(const HostArray& reads, const HostArray& coordinates, int channels, long double bound) const;

 private:
  Texel fetch(std::array<std::int64_t, 3> place) const;

  HostArray texels_;
  TextureOptions options_;
  std::size_t dimensions_;
  std::array<std::int64_t, 3> extent_{1, 1, 1};
};

}  // namespace gpuassay::reference
