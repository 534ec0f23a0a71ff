#include "gpuassay/benchmark.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "fixture/fences.hpp"
#include "fixture/omissions.hpp"
#include "fixture/trial.hpp"
#include "timing/copies.hpp"
#include "timing/monitor.hpp"
#include "timing/sampling.hpp"
#include "timing/stopwatch.hpp"

namespace gpuassay {
namespace {

bool is_hot(const Parameters& parameters) {
  return parameters.has("mode") && parameters.text("mode") == "hot";
}

void take_samples(worker::DeviceSession& session, const Work& work, bool hot, protocol::Measurement& measured) {
  timing::Stopwatch stopwatch(session.context(), work, hot, session.plan().memory_budget);
  const timing::Monitor monitor(session.device().info());
  if (work.spoil) work.spoil();
  session.context().queue().finish();
  const auto take = [&]() -> std::optional<double> {
    const double seconds = stopwatch.take();
    return monitor.is_throttled() ? std::nullopt : std::optional(seconds);
  };
  timing::Samples samples = timing::sample_as_planned(session, take);
  stopwatch.expect_true_times();
  measured.samples = std::move(samples.kept);
  measured.turns = std::move(samples.turns);
  measured.throttled_samples = samples.dropped;
  measured.conditions = monitor.conditions();
  if (samples.other_load) measured.conditions["other_load"] = *samples.other_load;
  measured.clock = stopwatch.clock();
  measured.mode = stopwatch.mode();
}

protocol::Measurement time_work(worker::DeviceSession& session, const Work& work, bool hot) {
  const Context& context = session.context();
  // The first run builds kernels and fills the pool, neither of which may happen behind a held queue.
  work.run();
  context.queue().finish();
  const MemoryUse use = context.memory();
  protocol::Measurement measured{.bytes = work.bytes, .peak_bytes = use.peak_bytes};
  take_samples(session, work, hot, measured);
  session.set_budget(use.allowed_bytes);
  context.reset_peak();
  // What was checked before says nothing of the timed runs.
  checks::restart();
  work.verify();
  const std::size_t fewest_samples = timing::takes_turns(session) ? 1 : timing::rule_for(session).fewest_samples;
  if (measured.samples.size() < fewest_samples) {
    throw timing::Throttled(
        fmt::format("the result was right, but heat or power throttled the device in {} of {} samples",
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

// A download of the whole would spend most of a large benchmark's time in getting new pages.
void verify(const Output& out, const HostArray& expected) {
  std::vector<std::byte> piece;
  bool is_same = out.dtype() == expected.dtype() && out.shape() == expected.shape() && out.layout().is_contiguous();
  for (std::size_t start = 0; is_same && start < expected.bytes().size(); start += piece.size()) {
    piece.assign(std::min(expected.bytes().size() - start, 16 * MiB), Output::poison);
    out.buffer().read(piece, start);
    is_same = std::memcmp(piece.data(), &expected.bytes()[start], piece.size()) == 0;
  }
  if (!is_same) return expect_equal(out, expected);
  fences::note_read(out.buffer());
  out.expect_guards();
}

// The best of a few samples, which is enough to choose by.
double trial_seconds(worker::DeviceSession& session, const std::function<void()>& run, bool hot) {
  const Context& context = session.context();
  run();
  context.queue().finish();
  const std::size_t allowed_bytes = context.memory().allowed_bytes;
  const Work work{.run = run, .verify = {}};
  double seconds = HUGE_VAL;
  for (timing::Stopwatch stopwatch(context, work, hot, session.plan().memory_budget);
       [[maybe_unused]] int sample : {1, 2, 3}) {
    seconds = std::min(seconds, stopwatch.take());
  }
  session.set_budget(allowed_bytes);
  return seconds;
}

double copy_speed(const Fixture& fixture, worker::DeviceSession& session) {
  // Work that is timed in turns is rated by the other side.
  if (!fixture.parameters().has("n") || timing::takes_turns(session)) return 0;
  const std::size_t words = std::max<std::size_t>(fixture.parameters().array_bytes() / sizeof(std::uint64_t), 1);
  const std::size_t bytes = words * sizeof(std::uint64_t);
  const bool hot = is_hot(fixture.parameters());
  if (!hot && session.copy_speeds.contains(bytes)) return session.copy_speeds[bytes];
  const HostArray host =
      Inputs(session.plan().seed, "copy").values(Dtype::of<std::uint64_t>(), {static_cast<std::int64_t>(words)});
  const Array from = fixture.upload(host);
  const Output to = fixture.output(host.dtype(), host.shape());
  const std::vector<std::function<void()>> ways = timing::copies(session.context(), to, from);
  std::vector<double> seconds(ways.size());
  if (ways.size() > 1)
    std::ranges::transform(ways, seconds.begin(), [&](const auto& way) { return trial_seconds(session, way, hot); });
  const auto& fastest = ways[std::ranges::min_element(seconds) - seconds.begin()];
  const double speed = time_work(session, work_into(to, host, 2 * bytes, fastest), hot).bytes_per_second;
  if (!hot) session.copy_speeds[bytes] = speed;
  return speed;
}

}  // namespace

Work work_into(const Output& out, const HostArray& expected, std::size_t bytes, std::function<void()> run) {
  return {bytes, std::move(run), [&] { verify(out, expected); }, [&] { out.buffer().fill(Output::poison); }};
}

Benchmark::Benchmark(worker::Trial& trial) : Fixture(trial), copy_bytes_per_second_(copy_speed(*this, trial.session)) {
  context().reset_peak();
}

void Benchmark::measure(const Work& work) const {
  if (!work.run) throw std::logic_error("measure() was given no .run, which enqueues the work to be timed");
  if (!work.verify)
    throw std::logic_error("measure() was given no .verify, and a time counts only with a checked result");
  trial().is_timing = true;
  protocol::Measurement measured = time_work(trial().session, work, is_hot(parameters()));
  trial().is_timing = false;
  measured.counts = work.counts;
  measured.counts.insert({{"item", work.items}, {protocol::flop_unit, work.flops}});
  std::erase_if(measured.counts, [](const auto& count) { return !(count.second > 0 && std::isfinite(count.second)); });
  // The name gives the size that was really run.
  measured.name = protocol::usual_topic(trial().instance.info.measures);
  for (const auto& [axis, value] : parameters().values()) {
    measured.name += "/" + value;
    measured.axes.push_back(axis);
    measured.choices.push_back(value);
  }
  measured.peer = trial().instance.definition->grid.peer;
  if (copy_bytes_per_second_ > 0) measured.fraction_of_copy = measured.bytes_per_second / copy_bytes_per_second_;
  // If a copy is faster than the one that was measured before, then it is the fastest.
  if (work.traffic == Traffic::copy) measured.fraction_of_copy = std::min(measured.fraction_of_copy, 1.0);
  measured.traffic = work.traffic;
  trial().figures.emplace_back(std::move(measured));
}

}  // namespace gpuassay
