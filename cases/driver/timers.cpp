// A device's times, held to the host's clock from both sides.

#include "driver/timers.hpp"

#include <fmt/core.h>

#include <cmath>
#include <thread>

#include "timing/host_bounds.hpp"
#include "timing/stopwatch.hpp"
#include "vocabulary.hpp"

namespace gpuassay::cases {
namespace {

using raw::Argument;
using raw::RawCase;
using timing::Bounds;
using timing::Window;

// A driver that converts a card's ticks to the host's time is off by however long it was interrupted while it
// compared the two. So one wrong time is not held against it.
constexpr int tries = 3;

/// Kernels of one work-item, which take as long as they are told to.
class Loops {
 public:
  struct Times {
    double on_device;
    double on_host;
  };

  explicit Loops(const RawCase& raw)
      : step(raw.driver().timer_seconds()),
        driver_(raw.driver()),
        program_(driver_.build(embedded("basic.cl"))),
        state_(raw.poisoned(4)) {
    raw.require(step < 0.01, "a timer that is fine enough for a kernel");
    // A driver may compile at the first launch.
    run(0);
  }

  Times run(int rounds) const {
    const raw::Prepared launch =
        driver_.prepare(program_, "iterate", {1}, {1}, {Argument::handle(state_), Argument::value(rounds)});
    const double start = timing::now();
    const double on_device = launch(true);
    return {on_device, timing::now() - start};
  }

  const double step;  ///< Of the device's clock.

 private:
  raw::Driver& driver_;
  raw::Object program_;
  raw::Object state_;
};

// The host also waits while a kernel is queued, and until it is woken itself. Empty kernels show how long that can
// take, and the rest of its shortest wait is the kernel's own.
void expect_fills_wait(const Loops& loops, int rounds) {
  constexpr int pairs = 5;
  double longest_on_device = 0;
  double shortest_wait = INFINITY;
  double longest_delay = 0;
  for (int pair = 0; pair < pairs; ++pair) {
    longest_delay = std::max(longest_delay, loops.run(0).on_host);
    const Loops::Times times = loops.run(rounds);
    longest_on_device = std::max(longest_on_device, times.on_device);
    shortest_wait = std::min(shortest_wait, times.on_host);
  }
  const Bounds bounds{shortest_wait - longest_delay, shortest_wait};
  // Under such a load the waits say nothing of the kernel.
  if (bounds.least < longest_delay) return;
  if (longest_on_device + 2 * loops.step < bounds.least / 2) bounds.refuse(longest_on_device, "a kernel");
}

}  // namespace

// The kernel grows until its time is most of the host's wait, which a true one soon is. That must hold at several
// lengths, since a busy host may once be kept waiting for just as long as a fast clock claims.
void expect_true_kernel_times(const RawCase& raw) {
  constexpr int fewest_rounds = 60000;
  constexpr int most_rounds = 1 << 28;
  // Longer than a busy host keeps a thread waiting, and far shorter than a display's watchdog allows.
  constexpr double long_seconds = 0.1;
  const Loops loops(raw);
  int too_long = 0;
  int long_waits = 0;
  int agreed = 0;
  for (int rounds = fewest_rounds;;) {
    const auto [on_device, on_host] = loops.run(rounds);
    const Bounds waited{0, on_host};
    if (!waited.admit(on_device, 2 * loops.step)) {
      if (++too_long == tries) waited.refuse(on_device, "a kernel");
    } else if (on_device >= on_host / 2) {
      if (++agreed == tries) return;
      if (on_host < long_seconds && rounds < most_rounds) rounds *= 2;
    } else if (on_host < long_seconds && rounds < most_rounds) {
      rounds *= 2;
      long_waits = 0;
    } else if (++long_waits == tries) {
      // No processor does that many dependent multiplications in a microsecond.
      if (on_device + loops.step < 1e-6)
        throw Mismatch(fmt::format("the device's timer gave {:.3g} ns for a kernel that multiplies {} times in a row",
                                   1e9 * on_device, fewest_rounds));
      return expect_fills_wait(loops, rounds);
    }
  }
}

GPUASSAY_CASE_WITH(RawCase, driver, event_times,
                   raw::grid(raw::launches,
                             "Events give the device's time at the start and the end of a command, in nanoseconds "
                             "(clGetEventProfilingInfo) or as milliseconds between them (cuEventElapsedTime).")
                       .explains({"driver/marker_times", "*/timed_*"})) {
  expect_true_kernel_times(*this);
}

// Each marker follows a kernel, as a benchmark's does.
GPUASSAY_CASE_WITH(RawCase, driver, marker_times,
                   raw::grid(raw::launches,
                             "A marker's event gives the time at which it was reached, by a clock that keeps time in "
                             "every state of power (OpenCL API, Profiling Operations; cuEventElapsedTime).")
                       .explains({"*/timed_*"})) {
  const Loops loops(*this);
  const auto mark = [&] {
    const double opens = timing::now();
    loops.run(0);
    raw::Object marker = driver().mark();
    return std::pair(std::move(marker), Window{opens, timing::now()});
  };
  double pause = std::max(0.025, 20 * loops.step);
  for (int tried = 1;; ++tried, pause *= 4) {
    const auto [first, first_window] = mark();
    std::this_thread::sleep_for(std::chrono::duration<double>(pause));
    const auto [second, second_window] = mark();
    const double seconds = driver().seconds_between(first, second);
    const Bounds bounds = Bounds::between(first_window, second_window);
    if (bounds.admit(seconds, 2 * loops.step)) return;
    if (tried == tries) bounds.refuse(seconds, "the pause between two markers");
  }
}

}  // namespace gpuassay::cases
