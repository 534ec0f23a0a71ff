#include "gpuassay/benchmark.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "timing/host_load.hpp"
#include "timing/monitor.hpp"
#include "timing/sampling.hpp"
#include "timing/stopwatch.hpp"
#include "worker/trial.hpp"

namespace gpuassay {
namespace {

constexpr timing::StoppingRule quick_rule{.shortest_seconds = 0.05, .longest_seconds = 0.25};
constexpr timing::StoppingRule full_rule{.shortest_seconds = 0.25, .longest_seconds = 1};
// A simulator's times say nothing about any hardware, so little is spent on them.
constexpr timing::StoppingRule simulator_rule{.fewest_samples = 3};

bool is_hot(const Parameters& parameters) {
  return parameters.has("mode") && parameters.text("mode") == "hot";
}

timing::StoppingRule rule_for(worker::Station& station) {
  if (station.device().info().kind == DeviceKind::simulator) return simulator_rule;
  return station.plan().tier == protocol::Tier::quick ? quick_rule : full_rule;
}

void take_samples(worker::Station& station, const Work& work, bool hot, protocol::Measurement& measured) {
  const timing::Stopwatch stopwatch(station.context(), work, hot, station.plan().memory_budget);
  const timing::Monitor monitor(station.device().info());
  if (work.spoil) work.spoil();
  station.context().queue().finish();
  const auto take = [&]() -> std::optional<double> {
    const double seconds = stopwatch.take();
    return monitor.is_throttled() ? std::nullopt : std::optional(seconds);
  };
  const timing::HostLoad load;
  timing::Samples samples = timing::sample(rule_for(station), take, timing::now);
  measured.samples = std::move(samples.kept);
  measured.throttled_samples = samples.dropped;
  measured.conditions = monitor.conditions();
  if (const std::optional<double> share = load.share_of_others()) measured.conditions["other_load"] = *share;
  measured.clock = stopwatch.clock();
  measured.mode = stopwatch.mode();
}

protocol::Measurement time_work(worker::Station& station, const Work& work, bool hot) {
  const Context& context = station.context();
  // The first run builds kernels and fills the pool, neither of which may happen behind a held queue.
  work.run();
  context.queue().finish();
  const MemoryUse use = context.memory();
  protocol::Measurement measured{.bytes = work.bytes, .peak_bytes = use.peak_bytes};
  take_samples(station, work, hot, measured);
  station.set_budget(use.allowed_bytes);
  context.reset_peak();
  work.verify();
  if (measured.samples.size() < rule_for(station).fewest_samples) {
    throw Unsupported(fmt::format("the result was right, but heat or power throttled the device in {} of {} samples",
                                  measured.throttled_samples, measured.throttled_samples + measured.samples.size()));
  }
  const timing::Estimate time = timing::estimate(measured.samples);
  if (time.median <= 0) throw DriverError("the device's timer gave no time for the work");
  measured.seconds = time.median;
  measured.seconds_low = time.low;
  measured.seconds_high = time.high;
  measured.bytes_per_second = static_cast<double>(work.bytes) / time.median;
  return measured;
}

double copy_speed(const Fixture& fixture, worker::Station& station) {
  if (!fixture.parameters().has("n")) return 0;
  const std::size_t words = std::max<std::size_t>(fixture.parameters().array_bytes() / sizeof(std::uint64_t), 1);
  const std::size_t bytes = words * sizeof(std::uint64_t);
  const bool hot = is_hot(fixture.parameters());
  if (!hot && station.copy_speeds.contains(bytes)) return station.copy_speeds[bytes];
  const HostArray host =
      Inputs(station.plan().seed, "copy").values(Dtype::of<std::uint64_t>(), {static_cast<std::int64_t>(words)});
  const Array from = fixture.upload(host);
  const Output to = fixture.output(host.dtype(), host.shape());
  const double speed =
      time_work(station, work_into(to, host, 2 * bytes, [&] { to.assign(from); }), hot).bytes_per_second;
  if (!hot) station.copy_speeds[bytes] = speed;
  return speed;
}

}  // namespace

Work work_into(const Output& out, const HostArray& expected, std::size_t bytes, std::function<void()> run) {
  return {bytes, std::move(run), [&] { expect_equal(out, expected); }, [&] { out.buffer().fill(Output::poison); }};
}

Benchmark::Benchmark(worker::Trial& trial) : Fixture(trial), copy_bytes_per_second_(copy_speed(*this, trial.station)) {
  context().reset_peak();
}

void Benchmark::measure(const Work& work) const {
  protocol::Measurement measured = time_work(trial().station, work, is_hot(parameters()));
  // The name gives the size that was really run.
  measured.name = protocol::topic_of(trial().instance.info.measures);
  for (const auto& [axis, value] : parameters().values()) {
    measured.name += "/" + value;
  }
  measured.peer = trial().instance.definition->grid.peer;
  if (copy_bytes_per_second_ > 0) measured.fraction_of_copy = measured.bytes_per_second / copy_bytes_per_second_;
  trial().figures.emplace_back(std::move(measured));
}

}  // namespace gpuassay
