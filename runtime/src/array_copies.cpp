// The members of Array that move data.

#include <fmt/core.h>

#include <algorithm>

#include "array_access.hpp"
#include "context_state.hpp"
#include "gpuassay/elementwise.hpp"
#include "gpuassay/error.hpp"
#include "strides.hpp"

namespace gpuassay {
namespace {

// The same bytes as unsigned words, with one more axis for a struct. So one kernel for each width copies any
// type bit for bit, even a type that the device cannot compute in.
Array as_words(const Array& array) {
  const Dtype word = detail::word_of(array.dtype());
  Shape shape = array.shape();
  Strides strides = array.layout().strides();
  if (array.dtype().size() > word.size()) {
    shape.push_back(static_cast<std::int64_t>(array.dtype().size() / word.size()));
    strides.push_back(static_cast<std::int64_t>(word.size()));
  }
  return {array.buffer(), Layout(word, std::move(shape), std::move(strides)), array.offset()};
}

// Whether each two neighbours along the axis make one aligned word.
bool has_pairs(const Array& words, std::size_t axis) {
  const Strides& strides = words.layout().strides();
  const auto size = static_cast<std::int64_t>(words.dtype().size());
  const auto odd = std::ranges::count_if(strides, [&](std::int64_t stride) { return stride % (2 * size) != 0; });
  return strides[axis] == size && odd == 1 && words.shape()[axis] % 2 == 0 && detail::start_of(words) % (2 * size) == 0;
}

Array as_pairs(const Array& words, std::size_t axis) {
  Shape shape = words.shape();
  Strides strides = words.layout().strides();
  shape[axis] /= 2;
  strides[axis] *= 2;
  const Dtype pair = Dtype::number(Dtype::Kind::unsigned_integer, 2 * words.dtype().size());
  return {words.buffer(), Layout(pair, std::move(shape), std::move(strides)), words.offset()};
}

// Items that are neighbours in both arrays move together, up to the four bytes at which kernels keep up with memory.
void copy_words(const Array& to, const Array& from) {
  const bool may_pair = to.dtype().size() < 4 && to.shape() == from.shape();
  for (std::size_t axis = 0; may_pair && axis < to.shape().size(); ++axis) {
    if (has_pairs(to, axis) && has_pairs(from, axis)) return copy_words(as_pairs(to, axis), as_pairs(from, axis));
  }
  elementwise("a", {{"a", from}}, {.out = to});
}

bool are_packed_alike(const Layout& left, const Layout& right) {
  return (left.is_contiguous() && right.is_contiguous()) ||
         (left.is_contiguous(Order::fortran) && right.is_contiguous(Order::fortran));
}

}  // namespace

Array Array::copy(Order order) const {
  Array result = detail::allocate_array(queue(), Layout(dtype(), shape(), order));
  result.assign(*this);
  return result;
}

Array Array::astype(const Dtype& new_dtype) const {
  if (new_dtype != dtype()) return elementwise("a", {{"a", *this}}, {.dtype = new_dtype});
  return copy(detail::order_to_keep(layout_));
}

void Array::assign(const Array& source) const {
  detail::require_same_context(queue(), source.queue(), "the source array");
  if (source.shape().size() > shape().size() && source.shape()[0] == 1) return assign(source.index(0));
  const Array from = source.broadcast_to(shape());
  if (from.dtype() != dtype()) {
    elementwise("a", {{"a", source}}, {.out = *this});
  } else if (are_packed_alike(layout_, from.layout())) {
    detail::bytes_of(*this).copy_from(detail::bytes_of(from));
  } else {
    copy_words(as_words(*this), as_words(source));
  }
}

void Array::fill(const Scalar& value) const {
  const std::vector<std::byte> bytes = value.as(dtype()).bytes();
  const Array words = as_words(*this);
  elementwise("a", {{"a", Scalar::from_bytes(words.dtype(), bytes)}}, {.out = words});
}

void Array::set(const HostView& host) const {
  if (host.layout.dtype() != dtype() || host.layout.shape() != shape()) {
    throw ArgumentError(fmt::format("cannot set a {} from host data of {} with shape {}; convert it first", describe(),
                                    host.layout.dtype().name(), detail::to_string(host.layout.shape())));
  }
  if (!detail::is_packed(layout_)) {
    detail::require_writable(*this, "the array");
    const Array packed = detail::allocate_array(queue(), Layout(dtype(), shape()), "temporary copy");
    packed.set(host);
    assign(packed);
  } else if (are_packed_alike(layout_, host.layout)) {
    detail::bytes_of(*this).write({static_cast<const std::byte*>(host.data), layout_.nbytes()});
  } else {
    std::vector<std::byte> rearranged(layout_.nbytes());
    detail::copy_on_host(rearranged.data(), layout_, host);
    detail::bytes_of(*this).write(rearranged);
  }
}

void Array::read(std::span<std::byte> host) const {
  if (host.size() != layout_.nbytes()) {
    throw ArgumentError(fmt::format("a {} has {} bytes, not {}", describe(), layout_.nbytes(), host.size()));
  }
  if (layout_.is_contiguous()) {
    detail::bytes_of(*this).read(host);
  } else if (detail::is_packed(layout_)) {
    std::vector<std::byte> packed(host.size());
    detail::bytes_of(*this).read(packed);
    detail::copy_on_host(host.data(), Layout(dtype(), shape()), {packed.data(), layout_});
  } else {
    detail::temporary_copy(queue(), *this).read(host);
  }
}

void Array::require_dtype(const Dtype& wanted) const {
  if (wanted == dtype()) return;
  throw ArgumentError(fmt::format("cannot read a {} as {}; convert it first with astype", describe(), wanted.name()));
}

}  // namespace gpuassay
