#pragma once

#include <dlfcn.h>

#include <string>

#include "gpuassay/driver_call.hpp"
#include "gpuassay/error.hpp"

// NVIDIA's headers rename a call to its current version with a macro, so the name is expanded first.
#define GPUASSAY_EXPANDED_NAME(call) GPUASSAY_NAME(call)
#define GPUASSAY_NAME(call) #call

namespace gpuassay::cuda {

/// A library that is opened at run time and never closed, since drivers do not survive that.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw DriverError(dlerror());
  }

  /// Points `function` at the library's `name`, or throws DriverError.
  template <class Function>
  void find(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, name));
    if (function == nullptr) throw DriverError(std::string("the library is too old: ") + dlerror());
  }

 private:
  void* handle_;
};

/// The file that a function was loaded from.
template <class Function>
std::string file_of(Function* function) {
  Dl_info library{};
  return dladdr(reinterpret_cast<void*>(function), &library) != 0 ? library.dli_fname : "unknown";
}

}  // namespace gpuassay::cuda
