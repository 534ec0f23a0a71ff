#include "history/judgement.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "gpuassay/byte_size.hpp"
#include "history/other_load.hpp"
#include "history/statistics.hpp"

namespace gpuassay::history {
namespace {

constexpr double gpu_noise = 0.05;
// The copy that is timed beside each measurement shows how fast the whole machine was. It widens the usual noise
// by at most this share, since a driver can slow everything down.
constexpr double most_excused_by_copy = 0.4;
// What a lone time is taken to be off by, since nothing shows its scatter.
constexpr double lone_sample_margin = 0.08;
// Other work only ever adds time, so the fast samples say most about the program.
constexpr double fast_share = 0.1;
constexpr std::size_t samples_for_fast_share = 10;
constexpr double smallest_growth_bytes = 4 * KiB;

/// A time's logarithm, and how far it may be off in each direction.
struct Estimate {
  double value;
  double below;
  double above;
};

Estimate estimate(const record::Measurement& measurement, double share) {
  Interval time{measurement.seconds, measurement.seconds_low, measurement.seconds_high};
  if (measurement.samples.size() > 1) time = quantile_interval(sorted(measurement.samples), share);
  if (time.low <= 0 || time.high <= 0) return {std::log(time.value), lone_sample_margin, lone_sample_margin};
  return {std::log(time.value), std::log(time.value / time.low), std::log(time.high / time.value)};
}

/// The logarithm of a ratio of times, and how much of it the scatter of the samples could explain.
struct Shift {
  double size;
  double scatter;
};

Shift shift_of(const record::Measurement& before, const record::Measurement& after, double share) {
  const Estimate old = estimate(before, share);
  const Estimate now = estimate(after, share);
  const double size = now.value - old.value;
  return {size, size > 0 ? std::hypot(old.above, now.below) : std::hypot(old.below, now.above)};
}

// Whether the one's slow samples are faster than the other's fast ones. Otherwise one run has shown both speeds.
bool lies_below(const record::Measurement& faster, const record::Measurement& slower) {
  if (faster.samples.size() < 2 || slower.samples.size() < 2) return true;
  return quantile(sorted(faster.samples), 1 - fast_share) < quantile(sorted(slower.samples), fast_share);
}

// The logarithm of the ratio of the copy's times.
double copy_shift(const record::Measurement& before, const record::Measurement& after) {
  const double ratio =
      (before.bytes_per_second * after.fraction_of_copy) / (after.bytes_per_second * before.fraction_of_copy);
  return std::isnormal(ratio) ? std::log(ratio) : 0;
}

}  // namespace

std::string_view to_string(SpeedChange verdict) {
  constexpr std::array words{"slower", "faster", "undecided", "same"};
  return words.at(static_cast<std::size_t>(verdict));
}

std::string_view to_string(Doubt doubt) {
  constexpr std::array clauses{"",
                               "other work loaded the machine",
                               "the device's copy was slower too",
                               "the samples are too few or too scattered",
                               "the new run has no valid time",
                               "--time-limit came first"};
  return clauses.at(static_cast<std::size_t>(doubt));
}

double usual_noise(const protocol::DeviceRecord& device) {
  return is_gpu(device) ? gpu_noise : processor_noise;
}

double fast_seconds(const record::Measurement& measurement) {
  if (measurement.seconds <= 0 || measurement.samples.size() < samples_for_fast_share) return measurement.seconds;
  return quantile(sorted(measurement.samples), fast_share);
}

Judgement judge(const record::Measurement& before, const record::Measurement& after, double threshold, double noise) {
  Judgement judgement{SpeedChange::undecided, before.seconds, after.seconds};
  if (const double longer = std::max(before.seconds, after.seconds); longer > 0 && longer < shortest_seconds) {
    judgement.verdict = SpeedChange::same;
    return judgement;
  }
  if (before.seconds > 0 && after.seconds <= 0) judgement.doubt = Doubt::no_time;
  if (before.seconds <= 0 || after.seconds <= 0) return judgement;
  const bool has_many = std::min(before.samples.size(), after.samples.size()) >= samples_for_fast_share;
  const Shift middle = shift_of(before, after, 0.5);
  const Shift fast = has_many ? shift_of(before, after, fast_share) : middle;
  const double processes = std::max(std::min(condition(before, "processes", 1), condition(after, "processes", 1)), 1.0);
  // The base noise is that of pooled rounds, and a large benchmark has had only one.
  const double unpooled = std::max({condition(before, "usual_rounds"), condition(after, "usual_rounds"), 1.0});
  const double usual = std::log1p(noise) * std::sqrt(unpooled / processes);
  const double direction = std::copysign(1, fast.size);
  const double by_load = std::log(slowdown_by(other_load(fast.size > 0 ? after : before)));
  const double by_copy = std::clamp(direction * copy_shift(before, after), 0.0, most_excused_by_copy * usual);
  const double between = usual + by_load + by_copy;
  const double margin = std::hypot(between, fast.scatter);
  const double smallest = std::log1p(threshold);
  judgement.margin = std::expm1(margin);
  // The median must agree, or the figures that the user sees would belie the verdict.
  if (std::abs(fast.size) > std::max(smallest, margin) && direction * middle.size > std::max(smallest, between) &&
      (fast.size > 0 ? lies_below(before, after) : lies_below(after, before))) {
    judgement.verdict = fast.size > 0 ? SpeedChange::slower : SpeedChange::faster;
  } else if (std::abs(fast.size) <= smallest &&
             std::max(std::abs(middle.size), fast.scatter) <= std::max(smallest, usual)) {
    judgement.verdict = SpeedChange::same;
  } else if (middle.size > std::max(smallest, usual)) {
    judgement.doubt = Doubt::scatter;
    if (middle.size <= between) judgement.doubt = by_copy > by_load ? Doubt::slower_copy : Doubt::other_load;
    if (other_load(after) > notable_load) judgement.doubt = Doubt::other_load;
  }
  return judgement;
}

bool has_grown(double old_bytes, double new_bytes, double threshold) {
  return new_bytes > old_bytes * (1 + threshold) && new_bytes - old_bytes >= smallest_growth_bytes;
}

}  // namespace gpuassay::history
