#pragma once

#include <CL/cl.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

#include "hooks/client.hpp"

namespace gpuassay::watch {

/// The program's OpenCL objects that hold memory. Any thread may call it.
///
/// It counts the program's references itself, since a driver's own count includes those of its commands.
class OpenClObjects {
 public:
  /// An object that has memory of its own, and to which the program has no reference left.
  struct Released {
    cl_mem object;
    client::Claim claim;
  };

  void add(cl_mem object, client::Claim claim);
  /// Adds a sub-buffer or an image that shares its parent's memory, and keeps that alive.
  void add_view(cl_mem object, cl_mem parent);
  void retain(cl_mem object);
  std::optional<Released> release(cl_mem object);
  /// Whether there is memory behind all of these and the kernel's arguments, which is found now if it was deferred.
  bool use(std::span<const cl_mem> objects, cl_kernel kernel);

  /// Shared virtual memory, or Intel's unified shared memory.
  void add_svm(const void* start, std::size_t bytes, client::Claim claim);
  /// Takes an allocation out, before the driver can give its address to another thread.
  std::pair<std::size_t, client::Claim> take_svm(const void* start);
  bool is_in_svm(const void* address);

  /// `value` is the argument's, if that has the size of a memory object, or else null.
  void set_argument(cl_kernel kernel, cl_uint index, cl_mem value);
  void copy_arguments(cl_kernel from, cl_kernel to);
  void retain(cl_kernel kernel);
  void release(cl_kernel kernel);

  /// Held across a fork, so that the child does not inherit it locked.
  std::mutex& mutex() { return mutex_; }

 private:
  struct Memory {
    client::Claim claim;
    bool used = false;
  };
  struct Object {
    std::shared_ptr<Memory> memory;
    std::size_t references = 1;
    cl_mem parent = nullptr;
  };
  struct Kernel {
    std::map<cl_uint, std::weak_ptr<Memory>> unused_arguments;
    std::size_t references = 1;
  };

  bool back(Memory& memory);

  std::mutex mutex_;
  /// How many allocations no command has used yet. While there are none, a launch needs no lock.
  std::atomic<std::size_t> unused_ = 0;
  std::unordered_map<cl_mem, Object> objects_;
  std::unordered_map<cl_kernel, Kernel> kernels_;
  std::map<std::uintptr_t, std::pair<std::size_t, client::Claim>> svm_;
};

/// The process's own. They are never destroyed, since programs release memory while they exit.
inline OpenClObjects& objects() {
  static auto& all = *new OpenClObjects;
  return all;
}

}  // namespace gpuassay::watch
