#pragma once

#include <optional>
#include <string_view>

#include "fixture/trial.hpp"
#include "gpuassay/benchmark.hpp"
#include "timing/host_bounds.hpp"
#include "timing/sampling.hpp"

namespace gpuassay::timing {

/// Seconds on the host's steady clock.
double now();

StoppingRule rule_for(worker::DeviceSession& session);

inline bool takes_turns(const worker::DeviceSession& session) {
  return session.plan().turn_seconds > 0;
}

/// Takes a benchmark's samples as the session's plan says: to its rule, or in turns.
Samples sample_as_planned(worker::DeviceSession& session, const std::function<std::optional<double>()>& take);

/// Takes one sample of some work at a time. The work must have run once, so that it builds and allocates nothing.
class Stopwatch {
 public:
  /// The buffer that flushes the cache comes on top of the context's budget, within `user_budget`.
  Stopwatch(const Context& context, const Work& work, bool hot, std::optional<std::size_t> user_budget);

  /// Seconds for one run.
  double take();
  /// Throws a Mismatch if the device's clock has not kept up with the host's over the samples so far, or has run ahead.
  void expect_true_times() const;
  std::string_view clock() const { return uses_device_clock() ? "device" : "host"; }
  std::string_view mode() const;

 private:
  /// The end of a sample, by both clocks.
  struct End {
    Event event;
    Window window;
  };

  bool uses_device_clock() const {
    return queue_.device_info().device_timer && queue_.device_info().asynchronous && !synchronises_;
  }
  void run_batch() const;

  Queue queue_;
  const Work& work_;
  bool hot_;
  bool synchronises_;
  int batch_ = 1;
  std::optional<Buffer> flush_;
  std::optional<End> first_;
  std::optional<End> last_;
};

}  // namespace gpuassay::timing
