#include "process_state.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

#include "backend.hpp"
#include "gpuassay/error.hpp"

namespace gpuassay::detail {
namespace {

using namespace std::chrono_literals;

// A held queue or an endless kernel must not keep the process from ending.
constexpr auto longest_wait_at_exit = 10s;

std::atomic<bool> forked = false;
// First the main thread's own objects go, a driver's among them. Then the drivers shut down.
std::atomic<bool> exiting = false;
std::atomic<bool> shut_down = false;

struct Streams {
  std::mutex mutex;
  std::vector<std::weak_ptr<backend::Stream>> all;
};

Streams& streams() {
  // Never destroyed: other threads may still make queues during exit.
  static auto* const instance = new Streams;
  return *instance;
}

void finish_streams() noexcept {
  if (forked) return;
  const auto deadline = std::chrono::steady_clock::now() + longest_wait_at_exit;
  const std::scoped_lock lock(streams().mutex);
  for (const auto& weak : streams().all) {
    const auto stream = weak.lock();
    if (!stream) continue;
    try {
      const auto end = stream->record();
      while (!end->done() && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(200us);
      }
    } catch (const std::exception&) {
      continue;  // A lost device runs nothing.
    }
  }
}

// Drivers make static objects as they go, and exit destroys those before it reaches our handler. Only the
// destructors of the exiting thread's own objects come earlier.
struct MainThreadExit {
  bool is_main = gettid() == getpid();
  ~MainThreadExit() {
    if (!is_main) return;
    finish_streams();
    exiting = true;
  }
};

bool watch_this_thread() noexcept {
  thread_local const MainThreadExit watch;
  return watch.is_main;
}

[[maybe_unused]] const bool loaded_by_main_thread = watch_this_thread();

}  // namespace

void note_driver_loaded() {
  static std::once_flag once;
  std::call_once(once, [] {
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
    std::atexit([] {
      if (!exiting.exchange(true)) finish_streams();
      shut_down = true;
    });
  });
}

bool may_call_driver() noexcept {
  return !forked.load(std::memory_order_relaxed) && !exiting.load(std::memory_order_relaxed);
}

void require_driver_access() {
  if (shut_down.load(std::memory_order_relaxed)) throw Error("the process is exiting, and its drivers are shut down");
  if (!forked.load(std::memory_order_relaxed)) return;
  throw Error(
      "this process was made by fork after its parent had used a device, and drivers do not survive that; "
      "start a new process instead (in Python, use multiprocessing's \"spawn\" method)");
}

void finish_at_exit(const std::shared_ptr<backend::Stream>& stream) {
  const std::scoped_lock lock(streams().mutex);
  std::erase_if(streams().all, [](const auto& weak) { return weak.expired(); });
  streams().all.push_back(stream);
}

}  // namespace gpuassay::detail
