#include "interpreter.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <boost/python/errors.hpp>
#include <chrono>
#include <thread>

namespace gpuassay::python {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto time_between_signal_checks = 20ms;
constexpr auto longest_wait_at_exit = 10s;
// Sleeping for this share of the time waited so far keeps a wait's overshoot as small.
constexpr int sleep_divisor = 100;

std::atomic<int> calls_in_runtime = 0;
std::atomic<bool> abandoned_a_wait = false;

// Only the main thread runs signal handlers.
bool hears_signals() {
  return gettid() == getpid();
}

bool ends_before_next_check(const Event& event, Clock::time_point start, Clock::duration spin) {
  const auto deadline = Clock::now() + time_between_signal_checks;
  while (!event.done()) {
    const auto now = Clock::now();
    if (now >= deadline) return false;
    if (now - start < spin) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<Clock::duration>((now - start) / sleep_divisor, deadline - now));
    }
  }
  return true;
}

// No driver's own wait can be interrupted.
void poll(const Event& event, Clock::duration spin) {
  const auto start = Clock::now();
  while (!without_gil([&] { return ends_before_next_check(event, start, spin); })) {
    if (PyErr_CheckSignals() == 0) continue;
    abandoned_a_wait = true;
    boost::python::throw_error_already_set();
  }
}

}  // namespace

WithoutGil::WithoutGil() noexcept {
  ++calls_in_runtime;
  state_ = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
  --calls_in_runtime;
  parking_at_exit([&] { PyEval_RestoreThread(state_); });
}

void park() noexcept {
  for (;;) {
    pause();
  }
}

void wait(const Event& event) {
  if (hears_signals()) poll(event, 200us);
  without_gil([&] { event.wait(); });
}

void finish(const Queue& queue) {
  // A CPU device needs the core that spinning would take.
  const Clock::duration spin = queue.device_info().kind == DeviceKind::gpu ? 10ms : 200us;
  if (hears_signals()) poll(without_gil([&] { return queue.record(); }), spin);
  without_gil([&] { queue.finish(); });
}

void drop(void (*destroy)(void*), void* object) noexcept {
  if (Py_IsInitialized() == 0) {
    // The work that Ctrl-C gave up on may never end, and must not keep the process from ending.
    if (!abandoned_a_wait) destroy(object);
  } else if (PyGILState_Check() != 0) {
    without_gil([&] { destroy(object); });
  } else {
    destroy(object);
  }
}

void release_with_gil(void (*release)(void*), void* object) noexcept {
  if (Py_IsInitialized() == 0) return;
  parking_at_exit([&] {
    const PyGILState_STATE before = PyGILState_Ensure();
    release(object);
    PyGILState_Release(before);
  });
}

void watch_exit() {
  pthread_atfork(nullptr, nullptr, [] { calls_in_runtime = 0; });
  // By then no daemon thread can start another call, but one may be in a compiler whose statics are about to go.
  Py_AtExit([] {
    const auto deadline = Clock::now() + longest_wait_at_exit;
    while (calls_in_runtime > 0 && !abandoned_a_wait && Clock::now() < deadline) {
      std::this_thread::sleep_for(1ms);
    }
  });
}

}  // namespace gpuassay::python
