#include "health/health_case.hpp"

#include <fmt/format.h>

#include "driver/timers.hpp"
#include "timing/stopwatch.hpp"

namespace gpuassay::cases {
namespace {

using State = std::map<std::string, double>;

constexpr double seconds_between_readings = 1;
// Neither a raised clock nor a large cache takes a card this far beyond its peak.
constexpr double highest_possible_fraction = 1.5;

double rise(const State& before, const State& after, const std::string& count) {
  return before.contains(count) && after.contains(count) ? after.at(count) - before.at(count) : 0;
}

std::string describe_ecc(const State& before, const State& after) {
  return fmt::format("its ECC errors rose meanwhile, by {} corrected and {} uncorrected",
                     rise(before, after, "ecc_corrected"), rise(before, after, "ecc_uncorrected"));
}

std::vector<int> counted_units(const std::array<std::int32_t, Tally::units>& counts) {
  std::vector<int> units;
  for (int unit = 0; unit < Tally::units; ++unit) {
    if (counts.at(unit) > 0) units.push_back(unit);
  }
  return units;
}

std::string describe_units(const std::vector<int>& units) {
  if (units.size() > Tally::noted) return fmt::format("{} multiprocessors", units.size());
  return fmt::format("multiprocessor{} {}", units.size() > 1 ? "s" : "", fmt::join(units, ", "));
}

}  // namespace

Grid health_grid(std::string rule) {
  return raw::grid(raw::health, std::move(rule)).takes_whole_device().explains({"health/timed_*"});
}

HealthCase::HealthCase(worker::Trial& trial) : RawCase(trial) {
  require_compiler();
}

std::string HealthCase::tallies() const {
  return fmt::format("#define HAS_PTX {}\n{}", info().nvidia_architecture > 0 ? 1 : 0, embedded("health.cl"));
}

raw::Object HealthCase::build(const std::string& definitions, const std::string& more) const {
  return driver().build(definitions + tallies() + more);
}

double HealthCase::time(const raw::Prepared& launch) const {
  const double start = timing::now();
  const double on_device = launch(info().device_timer);
  return info().device_timer ? on_device : timing::now() - start;
}

std::pair<double, Tally> HealthCase::run(const raw::Prepared& launch, std::size_t items) const {
  Tally kept{};
  driver().write(tally_, 0, as_bytes(std::span(&kept, 1)));
  const double seconds = time(launch);
  driver().read(tally_, 0, as_writable_bytes(std::span(&kept, 1)));
  if (std::cmp_not_equal(kept.ended, items))
    throw Mismatch(fmt::format("{} work-items ended, and {} were launched", kept.ended, items));
  return {seconds, kept};
}

double HealthCase::run_right(const raw::Prepared& launch, std::size_t items, std::size_t few, const std::string& work) {
  const auto [seconds, kept] = run(launch, items);
  units_that_ran_ = counted_units(kept.ran_on).size();
  if (kept.wrong == 0) {
    if (units_that_ran_ > 0 && units_that_ran_ < info().compute_units)
      throw Mismatch(fmt::format("only {} of the {} multiprocessors ran the kernel, so the others are unchecked",
                                 units_that_ran_, info().compute_units));
    right_work_.insert(work);
    return seconds;
  }
  const std::vector<int> wrong_units = counted_units(kept.wrong_on);
  const std::string message = fmt::format(
      "{} of {} work-items got a wrong result{}{}", kept.wrong, items, work.empty() ? "" : " in " + work,
      wrong_units.empty() ? fmt::format("; one is at {}", kept.places[0]) : ", on " + describe_units(wrong_units));
  if (!wrong_units.empty() && 2 * wrong_units.size() <= units_that_ran_)
    throw HardwareFault(message, fmt::format("the same work was right on {} of the {} multiprocessors",
                                             units_that_ran_ - wrong_units.size(), units_that_ran_));
  if (right_work_.contains(work)) throw HardwareFault(message, "the same kernel had just given right results");
  if (std::cmp_less_equal(kept.wrong, few))
    throw HardwareFault(message, "all other work-items of the same kernel were right");
  if (run(launch, items).second.wrong != kept.wrong)
    throw HardwareFault(message, "the same launch then gave other results for the same input");
  throw Mismatch(message);
}

timing::Samples HealthCase::sustain(const std::function<double()>& round, bool once) {
  const protocol::Request& plan = trial().session.plan();
  const State first = monitor.state();
  double last_reading = 0;
  const auto take_reading = [&] {
    state_ = monitor.state();
    last_reading = timing::now();
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    if (!state_.empty()) trial().session.tell(protocol::Reading{now.count(), state_});
  };
  const auto take = [&] {
    const double seconds = round();
    if (timing::now() - last_reading >= seconds_between_readings) take_reading();
    return seconds;
  };
  const double end = timing::now() + plan.load_seconds;
  timing::Samples times;
  try {
    // The first round builds kernels and wakes the device.
    take();
    if (!once) times = timing::sample(timing::rule_for(trial().session), take, timing::now);
    while (timing::now() < end) {
      take();
    }
    take_reading();
  } catch (const std::runtime_error& error) {
    take_reading();
    const bool has_risen = rise(first, state_, "ecc_corrected") + rise(first, state_, "ecc_uncorrected") > 0;
    if (has_risen) throw HardwareFault(error.what(), describe_ecc(first, state_));
    throw;
  }
  if (rise(first, state_, "ecc_uncorrected") > 0)
    throw HardwareFault("the memory had errors that ECC could not correct", describe_ecc(first, state_));
  return times;
}

void HealthCase::measure(protocol::Measurement work, const Peak& peak, const std::function<double()>& round) {
  if (work.clock.empty()) work.clock = info().device_timer ? "device" : "host";
  if (work.clock == "device") expect_true_kernel_times(*this);
  timing::Samples samples = sustain(round);
  work.samples = std::move(samples.kept);
  const timing::Estimate time = timing::estimate(work.samples);
  if (time.median <= 0) throw std::runtime_error("the device's timer gave no time for the work");
  work.name = trial().instance.info.measures;
  work.mode = "warm";
  work.seconds = time.median;
  work.seconds_low = time.low;
  work.seconds_high = time.high;
  work.conditions = state_;
  if (units_that_ran_ > 0) work.conditions["multiprocessors"] = static_cast<double>(units_that_ran_);
  if (monitor.programs() > 1) work.conditions["other_programs"] = monitor.programs() - 1;
  if (samples.other_load) work.conditions["other_load"] = *samples.other_load;
  // The little data that a small budget leaves would measure the caches, and the start and end of a launch.
  if (peak.rate > 0 && room() >= std::min(GiB, info().memory_bytes / 2)) {
    work.peak = peak.rate;
    work.peak_from = peak.from;
  }
  work.derive_rates();
  if (work.clock == "device" && work.fraction_of_peak > highest_possible_fraction) {
    throw Mismatch(fmt::format("the device's timer gave {:.3g} ms for the work, which is {:.0f}% of its peak ({})",
                               1e3 * work.seconds, 100 * work.fraction_of_peak, work.peak_from));
  }
  trial().figures.emplace_back(std::move(work));
}

}  // namespace gpuassay::cases
