#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "gpuassay/layout.hpp"

namespace gpuassay {

/// Elements on the host, in C order. They start as zero.
class HostArray {
 public:
  HostArray(Dtype dtype, Shape shape) : layout_(std::move(dtype), std::move(shape)), bytes_(layout_.nbytes()) {}
  /// One axis of these numbers.
  static HostArray of(const Dtype& dtype, const std::vector<long double>& values);

  const Layout& layout() const { return layout_; }
  const Dtype& dtype() const { return layout_.dtype(); }
  const Shape& shape() const { return layout_.shape(); }
  std::int64_t size() const { return layout_.size(); }
  std::span<std::byte> bytes() { return bytes_; }
  std::span<const std::byte> bytes() const { return bytes_; }
  operator HostView() const { return {bytes_.data(), layout_}; }

  /// A number of any type, exactly.
  long double get(std::int64_t index) const;
  /// Stores a number as C converts it, except that integers wrap.
  void set(std::int64_t index, long double value);

  template <class T>
  std::span<T> as() {
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

 private:
  Layout layout_;
  std::vector<std::byte> bytes_;
};

/// Calls `action` with a zero of the C++ type for a number dtype. A bool is given as uint8_t.
template <class Action>
auto with_type(const Dtype& dtype, Action action) {
  if (dtype.kind() == Dtype::Kind::floating && dtype.size() > 2) return dtype.size() == 4 ? action(0.0F) : action(0.0);
  if (dtype.kind() >= Dtype::Kind::floating) throw std::logic_error("C++ has no number type for " + dtype.name());
  const bool is_signed = dtype.kind() == Dtype::Kind::signed_integer;
  if (dtype.size() == 1) return is_signed ? action(std::int8_t{}) : action(std::uint8_t{});
  if (dtype.size() == 2) return is_signed ? action(std::int16_t{}) : action(std::uint16_t{});
  if (dtype.size() == 4) return is_signed ? action(std::int32_t{}) : action(std::uint32_t{});
  return is_signed ? action(std::int64_t{}) : action(std::uint64_t{});
}

}  // namespace gpuassay
