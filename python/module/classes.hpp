#pragma once

// What every class of the module has in common.

#include <boost/python/args.hpp>
#include <boost/python/class.hpp>
#include <boost/python/def.hpp>
#include <boost/python/list.hpp>
#include <boost/python/to_python_converter.hpp>
#include <memory>

#include "values.hpp"

namespace gpuassay::python {

using bp::arg;

/// A value whose end lets other threads run while it waits for the device.
template <class T>
class Owner {
 public:
  explicit Owner(T&& value) : value_(std::move(value)) {}
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() {
    drop([](void* erased) { std::destroy_at(static_cast<T*>(erased)); }, &value_);
  }

  T& value() { return value_; }

 private:
  // In a union, nothing but `drop` destroys it.
  union {
    T value_;
  };
};

template <class T>
std::shared_ptr<T> share(T value) {
  auto owner = std::make_shared<Owner<T>>(std::move(value));
  T* const inside = &owner->value();
  return {std::move(owner), inside};
}

template <class T>
object wrap(T value) {
  return object(share(std::move(value)));
}

/// Makes something without the GIL, and wraps it.
template <class Make>
object make(Make action) {
  return wrap(without_gil(action));
}

template <class T>
using Class = bp::class_<T, std::shared_ptr<T>, boost::noncopyable>;

/// Has the collector see cycles through the attributes of a class's instances, which Boost.Python does not.
void collect_cycles(const object& type);

/// Declares a class. `describe` gives its repr, and must not call a driver.
template <class T, std::string (*describe)(const T&)>
Class<T> declare(const char* name, const char* documentation) {
  Class<T> declared(name, documentation, bp::no_init);
  declared.setattr("__module__", "gpuassay");
  declared.def(
      "__repr__", +[](const object& self) {
        const T* const value = find<T>(self);
        return from_text("<gpuassay " + (value != nullptr ? describe(*value) : "object without a value") + ">");
      });
  collect_cycles(declared);
  return declared;
}

/// Makes instances that refer to the same thing equal.
template <class T>
void compare_by_value(Class<T>& declared, std::size_t (*hash)(const T&)) {
  declared.def(
      "__eq__", +[](const T& self, const object& other) { return find<T>(other) && self == *find<T>(other); });
  declared.def("__hash__", hash);
}

inline const Queue& to_queue(const object& value) {
  return require<Queue>(value, "queue", "a gpuassay.Queue");
}

void declare_devices();
void declare_contexts();
void declare_buffers();
void declare_arrays();
void declare_kernels();
void declare_operations();

}  // namespace gpuassay::python
