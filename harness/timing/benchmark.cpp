#include "gpuassay/benchmark.hpp"

#include <algorithm>
#include <chrono>

#include "timing/sampling.hpp"
#include "worker/trial.hpp"

namespace gpuassay {
namespace {

constexpr timing::StoppingRule quick_rule{.shortest_seconds = 0.05, .longest_seconds = 0.25};
constexpr timing::StoppingRule full_rule{.shortest_seconds = 0.25, .longest_seconds = 1};
// A simulator's times say nothing about any hardware, so little is spent on them.
constexpr timing::StoppingRule simulator_rule{.fewest_samples = 3};

// NVIDIA's OpenCL reports the size of its first-level caches only.
constexpr std::size_t assumed_cache_bytes = 64 * MiB;
constexpr std::size_t flush_share_divisor = 8;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Takes one sample of some work at a time.
class Stopwatch {
 public:
  Stopwatch(worker::Station& station, const Work& work)
      : context_(station.context()), queue_(context_.queue()), work_(work), allowed_(context_.memory().allowed_bytes) {
    const DeviceInfo& device = queue_.device_info();
    if (!uses_device_clock() || device.kind != DeviceKind::gpu) return;
    // The buffer is the harness's own, so it comes on top of the benchmark's need, but within the user's budget.
    const std::size_t spare =
        std::min(station.plan().memory_budget.value_or(device.memory_bytes), device.memory_bytes) - allowed_;
    const std::size_t bytes = std::min(
        {2 * std::max(device.cache_bytes, assumed_cache_bytes), device.memory_bytes / flush_share_divisor, spare});
    context_.set_memory_budget(allowed_ + bytes);
    flush_ = context_.buffer(bytes);
  }

  bool uses_device_clock() const { return queue_.device_info().device_timer && !work_.synchronises; }

  double take() const { return uses_device_clock() ? on_device() : on_host(); }

 private:
  // All is enqueued while the queue is held, so the host's launch latency stays out of the time.
  double on_device() const {
    Hold hold = queue_.hold();
    if (flush_) flush_->fill(std::byte{1});
    const Event start = queue_.record();
    work_.run();
    const Event stop = queue_.record();
    hold.reset();
    return stop.seconds_since(start);
  }

  double on_host() const {
    const double start = now();
    work_.run();
    queue_.finish();
    return now() - start;
  }

  Context context_;
  Queue queue_;
  const Work& work_;
  std::size_t allowed_;
  std::optional<Buffer> flush_;
};

protocol::Measurement time_work(worker::Station& station, const Work& work) {
  const std::size_t allowed = station.context().memory().allowed_bytes;
  protocol::Measurement measured{.bytes = work.bytes};
  {
    const Stopwatch stopwatch(station, work);
    // The first run builds kernels and fills the pool, neither of which may happen behind a held queue.
    work.run();
    station.context().queue().finish();
    timing::StoppingRule rule = station.plan().tier == protocol::Tier::quick ? quick_rule : full_rule;
    if (station.device().info().kind == DeviceKind::simulator) rule = simulator_rule;
    measured.samples = timing::sample(
        rule, [&] { return stopwatch.take(); }, now);
    measured.clock = stopwatch.uses_device_clock() ? "device" : "host";
  }
  station.set_budget(allowed);
  work.verify();
  const timing::Estimate time = timing::estimate(measured.samples);
  if (time.median <= 0) throw DriverError("the device's timer gave no time for the work");
  measured.seconds = time.median;
  measured.seconds_low = time.low;
  measured.seconds_high = time.high;
  measured.bytes_per_second = static_cast<double>(work.bytes) / time.median;
  return measured;
}

double copy_speed(const Fixture& fixture, worker::Station& station) {
  const std::size_t bytes = fixture.parameters().array_bytes();
  if (station.copy_speeds.contains(bytes)) return station.copy_speeds[bytes];
  const HostArray host = Inputs(station.plan().seed, "copy").bytes(static_cast<std::int64_t>(bytes));
  const Array from = fixture.upload(host);
  const Output to = fixture.output(host.dtype(), host.shape());
  const Work copy{2 * bytes, [&] { to.assign(from); }, [&] { expect_equal(to, host); }};
  return station.copy_speeds[bytes] = time_work(station, copy).bytes_per_second;
}

}  // namespace

Benchmark::Benchmark(worker::Trial& trial) : Fixture(trial), copy_bytes_per_second_(copy_speed(*this, trial.station)) {
  context().reset_peak();
}

void Benchmark::measure(const Work& work) const {
  protocol::Measurement measured = time_work(trial().station, work);
  // The name gives the size that was really run.
  measured.name = protocol::topic_of(trial().instance.info.measures);
  for (const auto& [axis, value] : parameters().values()) {
    measured.name += "/" + value;
  }
  measured.peer = trial().instance.definition->grid.peer;
  measured.fraction_of_copy = measured.bytes_per_second / copy_bytes_per_second_;
  trial().figures.emplace_back(std::move(measured));
}

}  // namespace gpuassay
