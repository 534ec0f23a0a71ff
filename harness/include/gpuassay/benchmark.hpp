#pragma once

#include <functional>
#include <map>
#include <string>

#include "gpuassay/fixture.hpp"

namespace gpuassay {

/// What a benchmark times.
struct Work {
  std::size_t bytes = 0;             ///< Read plus written, for one run. With 0, only the time is reported.
  std::function<void()> run;         ///< Enqueues the work on the context's default queue.
  std::function<void()> verify;      ///< Must check the last run's result. Only then does the time count.
  std::function<void()> spoil = {};  ///< Poisons the warm-up's result, so that `verify` sees a timed run's.
  bool synchronises = false;         ///< It waits, so it is timed on the host. Unsaid, that takes 2 s to find out.
  Traffic traffic = Traffic::none;   ///< Set if it only moves bytes. It is then held beside the limit for that.
  double items = 0;                  ///< That one run deals with.
  double flops = 0;                  ///< Its floating-point operations. A multiply-add is two.
  std::map<std::string, double> counts = {};  ///< Anything else that it does so many of, by unit, such as "ray".
};

/// Work that must leave `expected` in `out`. Both must outlive it.
Work work_into(const Output& out, const HostArray& expected, std::size_t bytes, std::function<void()> run);

/// The axis that asks for batches of runs back to back, rather than single runs with a flushed cache.
inline Axis hot() {
  return {"mode", {"hot"}};
}

/// A fixture that can time work. If its grid has a size, its need must cover two arrays of that size, with which
/// the device's fastest copy is measured first.
class Benchmark : public Fixture {
 public:
  explicit Benchmark(worker::Trial& trial);

  /// Samples the work's time until it is steady, and records it beside the copy speed.
  void measure(const Work& work) const;

 private:
  double copy_bytes_per_second_;
};

}  // namespace gpuassay

/// Defines the measurements `group/name/...`. Whether each was right is the result `group/timed_name/...`.
#define GPUASSAY_BENCHMARK(group, name, ...)                                                                      \
  GPUASSAY_DEFINE(GPUASSAY_JOIN(group##_##name##_benchmark_, __LINE__), ::gpuassay::Benchmark, true, group, name, \
                  __VA_ARGS__)
