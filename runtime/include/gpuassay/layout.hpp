#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <vector>

#include "gpuassay/dtype.hpp"

namespace gpuassay {

/// Extents in elements, at most `max_rank` of them. A 0-d array has none.
using Shape = std::vector<std::int64_t>;
/// For each axis, the bytes from one element to the next. May be negative or zero.
using Strides = std::vector<std::int64_t>;

inline constexpr std::size_t max_rank = 32;

enum class Order : std::uint8_t { c, fortran };

/// How elements lie in memory, on the host or on a device.
class GPUASSAY_API Layout {
 public:
  /// Elements without gaps. Negative extents and sizes that overflow are an ArgumentError.
  Layout(Dtype dtype, Shape shape, Order order = Order::c);
  Layout(Dtype dtype, Shape shape, Strides strides);

  const Dtype& dtype() const noexcept { return dtype_; }
  const Shape& shape() const noexcept { return shape_; }
  const Strides& strides() const noexcept { return strides_; }
  std::size_t rank() const noexcept { return shape_.size(); }
  /// The number of elements.
  std::int64_t size() const noexcept { return size_; }
  /// The bytes of the elements, gaps left out.
  std::size_t nbytes() const noexcept { return static_cast<std::size_t>(size_) * dtype_.size(); }
  bool is_contiguous(Order order = Order::c) const noexcept;

 private:
  Dtype dtype_;
  Shape shape_;
  Strides strides_;
  std::int64_t size_ = 0;
};

/// Elements in host memory, which the view does not own.
struct HostView {
  const void* data;  ///< The first element.
  Layout layout;

  HostView(const void* first, Layout arrangement) : data(first), layout(std::move(arrangement)) {}

  /// A vector, span or array of numbers, as one dimension.
  template <std::ranges::contiguous_range Range>
  requires std::is_arithmetic_v<std::ranges::range_value_t<Range>> HostView(const Range& values)
      : HostView(std::data(values), Layout(Dtype::of<std::ranges::range_value_t<Range>>(),
                                           {static_cast<std::int64_t>(std::size(values))})) {}
};

}  // namespace gpuassay
