#pragma once

// `RAW(clFinish)(queue)` and `RAW(cuMemFree)(address)` call a driver, and throw if it fails.
//
// - The function is looked up at the call, so a driver that lacks it makes only that case unsupported.
// - Arguments that are left out at the end are zero, and a container stands for its data.
// - The call is traced, so that a finding can name it after a crash.
//
// Khronos's C++ header does none of these, and would tie the program to a loader that has every function.

#include <algorithm>
#include <bit>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "gpuassay/driver_call.hpp"
#include "gpuassay/host_array.hpp"

// NVIDIA's headers rename a call to its current version with a macro, so the symbol's name is expanded first.
#define RAW(call) (::gpuassay::raw::Call<decltype(::call)>{#call, GPUASSAY_RAW_TEXT(call)})
#define GPUASSAY_RAW_TEXT(call) #call

namespace gpuassay::raw {

/// A driver's handle of any type, which is released with its last copy.
using Object = std::shared_ptr<void>;

/// The same with its type, as which it can be passed to the driver.
template <class Native>
class Handle : public Object {
 public:
  Handle(Object object = {}) : Object(std::move(object)), native_(std::bit_cast<Native>(get())) {}

  operator Native() const { return native_; }
  /// A list of one, for the calls that take lists.
  const Native* list() const { return &native_; }
  void reset() { *this = Handle(); }

 private:
  Native native_;
};

/// Owns a handle, and keeps `under` until that is released.
template <class Native, class Release>
Handle<Native> own(Native made, Release release, const Object& under = {}) {
  return Object(std::bit_cast<void*>(made), [release, under](void* held) {
    if (held != nullptr) release.status(std::bit_cast<Native>(held));
  });
}

/// The address of one of OpenCL's or CUDA's functions. Throws Unsupported if the library is too old to have it.
/// If the variable GPUASSAY_CALLS_MADE names a file, a process appends to it each function that it calls.
void* find_entry(const char* name, const char* symbol);

/// Each API's header says how one of its statuses is named, and how its objects are released.
template <class Status>
FailedCall failed_call(const char* name, Status status);
template <class Native>
Handle<Native> own(Native made);

/// The driver must have answered with just this status.
template <class Status>
void expect_status(Status status, std::type_identity_t<Status> expected, const char* call) {
  if (status == expected) return;
  throw std::runtime_error(std::string(call) + " gave " + failed_call(call, status).describe_status() +
                           ", and the specification asks for " + failed_call(call, expected).describe_status());
}

/// Throws std::runtime_error unless the call succeeded.
template <class Status>
void check(Status status, const char* call) {
  if (status != Status{}) failed_call(call, status).template raise<std::runtime_error>();
}

template <class Function>
struct Call;

template <class Result, class... Parameters>
struct Call<Result(Parameters...)> {
  const char* name;
  const char* symbol;

  /// Gives what the function does, unchecked.
  Result status(auto&&... given) const { return invoke(padded(given...)); }

  void operator()(auto&&... given) const { check(status(given...), name); }

  /// It must fail with just this status.
  void refuses(int expected, auto&&... given) const {
    if constexpr (std::is_pointer_v<Result>) {
      int answer = 0;
      with_last(&answer, given...);
      expect_status(answer, expected, name);
    } else {
      expect_status(status(given...), static_cast<Result>(expected), name);
    }
  }

  /// For OpenCL's calls that give a pointer, and have their status as the last parameter.
  Result pointer(auto&&... given) const {
    int answer = 0;
    const Result made = with_last(&answer, given...);
    check(answer, name);
    return made;
  }
  auto make(auto&&... given) const { return own(pointer(given...)); }

  /// For OpenCL's commands: the command's event.
  auto event(auto&&... given) const {
    std::remove_pointer_t<Parameter<sizeof...(Parameters) - 1>> made{};
    check(with_last(&made, given...), name);
    return own(made);
  }

  /// For OpenCL's queries: an answer of a fixed size, which must be the size that the driver gives too.
  template <class Value>
  Value ask(auto&&... given) const {
    Value value{};
    std::size_t bytes = 0;
    // NOLINTBEGIN(bugprone-sizeof-expression): some values are handles.
    (*this)(given..., sizeof(Value), static_cast<void*>(&value), &bytes);
    if (bytes != sizeof(Value)) throw std::runtime_error(name + (" gave " + std::to_string(bytes)) + " bytes");
    // NOLINTEND(bugprone-sizeof-expression)
    return value;
  }
  template <class Item>
  std::vector<Item> ask_list(auto&&... given) const {
    std::size_t bytes = 0;
    (*this)(given..., 0, nullptr, &bytes);
    std::vector<Item> items(bytes / sizeof(Item));  // NOLINT(bugprone-sizeof-expression)
    if (bytes > 0) (*this)(given..., bytes, items);
    return items;
  }
  std::string ask_text(auto&&... given) const {
    const std::vector<char> text = ask_list<char>(given...);
    return {text.begin(), std::find(text.begin(), text.end(), '\0')};
  }

  /// For CUDA's calls: what it writes through its first parameter.
  auto get(auto&&... given) const {
    std::remove_pointer_t<Parameter<0>> answer{};
    (*this)(&answer, given...);
    return answer;
  }

 private:
  using All = std::tuple<Parameters...>;
  template <std::size_t index>
  using Parameter = std::tuple_element_t<index, All>;

  template <class To, class From>
  static void assign(To& parameter, From& given) {
    if constexpr (std::is_same_v<std::remove_const_t<From>, HostArray>) {
      parameter = given.bytes().data();
    } else if constexpr (requires { given.data(); }) {
      parameter = static_cast<To>(given.data());
    } else {
      parameter = given;
    }
  }

  static All padded(auto&... given) {
    All all{};
    [&]<std::size_t... index>(std::index_sequence<index...>) {
      (assign(std::get<index>(all), given), ...);
    }
    (std::make_index_sequence<sizeof...(given)>());
    return all;
  }

  Result with_last(auto last, auto&... given) const {
    All all = padded(given...);
    std::get<sizeof...(Parameters) - 1>(all) = last;
    return invoke(all);
  }

  Result invoke(const All& all) const {
    using Function = Result(Parameters...);
    return std::apply(Traced<Function>{name, reinterpret_cast<Function*>(find_entry(name, symbol))}, all);
  }
};

}  // namespace gpuassay::raw
