#pragma once

// Living with the interpreter: its lock, its signals and its exit.

#include <Python.h>
#include <cxxabi.h>

#include "gpuassay/queue.hpp"

namespace gpuassay::python {

/// Lets other threads run Python while it lives. The runtime is only called under one, since any call may wait.
class WithoutGil {
 public:
  WithoutGil() noexcept;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

template <class Action>
auto without_gil(Action action) {
  const WithoutGil released;
  return action();
}

/// Stops this thread for good.
[[noreturn]] void park() noexcept;

/// Runs what may take the GIL. Once Python is finalising, it ends a daemon thread that does so by unwinding its
/// stack, and C++ frames cannot survive that. Such a thread sleeps instead, as it does from Python 3.14 on.
template <class Action>
auto parking_at_exit(Action action) {
  try {
    return action();
  } catch (abi::__forced_unwind&) {
    park();
  }
}

/// Wait without the GIL, and raise what a signal handler raises meanwhile.
void wait(const Event& event);
void finish(const Queue& queue);

/// Calls `destroy(object)`, which may wait for the device. Any thread may call this, with the GIL or without.
void drop(void (*destroy)(void*), void* object) noexcept;

template <class T>
void drop(T* object) noexcept {
  drop([](void* erased) { delete static_cast<T*>(erased); }, object);
}

/// Calls `release(object)` with the GIL from any thread, unless Python is finalising.
void release_with_gil(void (*release)(void*), void* object) noexcept;

/// Has the interpreter's exit wait for threads that are inside a driver.
void watch_exit();

}  // namespace gpuassay::python
