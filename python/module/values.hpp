#pragma once

// Python's values as the runtime's. A value of the wrong kind is an ArgumentError that names `role`.

#include <boost/python/extract.hpp>
#include <boost/python/object.hpp>
#include <boost/python/tuple.hpp>
#include <optional>
#include <string>
#include <vector>

#include "gpuassay/gpuassay.hpp"
#include "interpreter.hpp"

namespace gpuassay::python {

namespace bp = boost::python;
using bp::object;

/// Calls a function of the module gpuassay._host, which does what takes NumPy.
object call_host(const char* function, const bp::tuple& arguments);
/// Raises one of the classes of gpuassay.errors.
[[noreturn]] void raise(const char* error_class, const std::string& message);
[[noreturn]] void refuse(const object& value, const char* role, const char* wanted);

/// The T inside `value`, or null.
template <class T>
T* find(const object& value) {
  const bp::extract<T*> inside(value);
  return inside.check() ? inside() : nullptr;
}

template <class T>
T& require(const object& value, const char* role, const char* wanted) {
  T* const found = find<T>(value);
  if (found == nullptr) refuse(value, role, wanted);
  return *found;
}

std::int64_t to_integer(const object& value, const char* role);
std::size_t to_size(const object& value, const char* role);
std::optional<std::size_t> to_optional_size(const object& value, const char* role);
/// One integer, or a sequence of them.
std::vector<std::int64_t> to_integers(const object& value, const char* role);
bool to_flag(const object& value);
/// A str, bytes or path.
std::string to_text(const object& value, const char* role);
std::vector<std::string> to_texts(const object& values, const char* role);
/// The place of a str among `names`.
std::size_t to_choice(const object& value, const char* role, const std::vector<std::string>& names);
Order to_order(const object& value);
/// Whatever numpy.dtype takes.
Dtype to_dtype(const object& value);
std::optional<Dtype> to_optional_dtype(const object& value);
/// A Python number, which is weak, or a NumPy scalar, which has its type. None for anything else.
std::optional<Scalar> as_scalar(const object& value);

/// Text that a driver may have filled with any bytes.
object from_text(const std::string& text);
object from_texts(const std::vector<std::string>& texts);
object from_bytes(std::span<const std::byte> bytes);
object from_dtype(const Dtype& dtype);
bp::tuple from_integers(const std::vector<std::int64_t>& integers);

/// An object's memory through the buffer protocol. It stays where it is while this lives.
class Exported {
 public:
  /// Holds nothing if the object gives no such buffer.
  Exported(const object& owner, int flags);
  Exported(const Exported&) = delete;
  Exported& operator=(const Exported&) = delete;
  ~Exported() { PyBuffer_Release(&view_); }

  explicit operator bool() const { return view_.obj != nullptr; }
  const Py_buffer* operator->() const { return &view_; }
  /// For a contiguous buffer.
  std::span<std::byte> bytes() const { return {static_cast<std::byte*>(view_.buf), static_cast<size_t>(view_.len)}; }
  /// The type of the items, if they are numbers in the host's byte order.
  std::optional<Dtype> number_type() const;
  /// Whether the items are Python objects, or structs with any inside.
  bool holds_objects() const;
  HostView view_as(const Dtype& dtype) const;

 private:
  Py_buffer view_{};
};

/// Host elements with any strides. Those that need converting first, such as byte-swapped ones, are copied.
class HostElements {
 public:
  /// What is not a buffer, such as a list, is read as `dtype` if that is not None.
  explicit HostElements(const object& host, const object& dtype = object());

  HostView view() const { return exported_->view_as(dtype_); }

 private:
  std::unique_ptr<Exported> exported_;
  Dtype dtype_;
};

/// An object's bytes, in C order.
class HostBytes {
 public:
  HostBytes(const object& host, const char* role);

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  Exported exported_;
  std::vector<std::byte> gathered_;
  std::span<const std::byte> bytes_;
};

}  // namespace gpuassay::python
