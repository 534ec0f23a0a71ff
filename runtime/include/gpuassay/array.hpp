#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpuassay/buffer.hpp"
#include "gpuassay/layout.hpp"
#include "gpuassay/scalar.hpp"

namespace gpuassay {

/// Python's `start:stop:step`: negative bounds count from the end, and bounds past it are clipped.
struct Slice {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;
};

/// An N-dimensional view of a buffer, with NumPy's meaning. Copies and views share the elements.
class GPUASSAY_API Array {
 public:
  /// Views `buffer`, with the first element `offset` bytes in. Every element must be inside and aligned.
  Array(Buffer buffer, Layout layout, std::size_t offset = 0);

  const Buffer& buffer() const noexcept { return buffer_; }
  const Layout& layout() const noexcept { return layout_; }
  std::size_t offset() const noexcept { return offset_; }
  const Dtype& dtype() const noexcept { return layout_.dtype(); }
  const Shape& shape() const noexcept { return layout_.shape(); }
  std::int64_t size() const noexcept { return layout_.size(); }
  const Queue& queue() const noexcept { return buffer_.queue(); }
  /// Such as "float32 array of shape (3, 4) on cuda:0". Never touches the device, so it works after a fault.
  std::string describe() const;

  /// The same elements, bound to another queue of their context.
  Array on(const Queue& queue) const;
  /// A view of a range along one axis.
  Array slice(const Slice& range, std::size_t axis = 0) const;
  /// A view of one position along an axis, without that axis.
  Array index(std::int64_t position, std::size_t axis = 0) const;
  /// A view with the axes in this order; reversed if none are given.
  Array transpose(const std::vector<std::size_t>& axes = {}) const;
  /// A view that repeats elements to fill `shape`. It cannot be written to.
  Array broadcast_to(const Shape& shape) const;
  /// The elements in C order under another shape: a view if they are contiguous, else a copy.
  Array reshape(const Shape& shape) const;

  /// A contiguous copy.
  Array copy(Order order = Order::c) const;
  /// A contiguous copy, converted as C converts. Floats outside an integer type's range are unspecified.
  Array astype(const Dtype& dtype) const;
  /// Copies `source`, broadcast and converted, less any leading axes of length 1. The two may overlap.
  void assign(const Array& source) const;
  /// Sets every element.
  void fill(const Scalar& value) const;

  /// Uploads host elements of the same dtype and shape, with any strides. Returns when that is done.
  void set(const HostView& host) const;
  /// Downloads the elements in C order, into exactly as many bytes.
  void read(std::span<std::byte> host) const;

  /// The elements in C order. A number type must be the dtype, and a struct must have its size.
  template <class T>
  std::vector<T> get() const {
    if constexpr (std::is_arithmetic_v<T>) require_dtype(Dtype::of<T>());
    std::vector<T> host(static_cast<std::size_t>(size()));
    read(std::as_writable_bytes(std::span(host)));
    return host;
  }

  /// The value of an array of one element.
  template <class T>
  T item() const {
    if constexpr (std::is_arithmetic_v<T>) require_dtype(Dtype::of<T>());
    T host{};
    read(std::as_writable_bytes(std::span(&host, 1)));
    return host;
  }

 private:
  void require_dtype(const Dtype& wanted) const;

  Buffer buffer_;
  Layout layout_;
  std::size_t offset_;
};

}  // namespace gpuassay
