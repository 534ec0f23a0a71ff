// The interval has the means at which Student's t, mixed over a normal prior of effects, has not yet given odds of
// `judged / chance` to 1. Those odds are a martingale, so they seldom get there at any time, and timing may stop
// whenever it likes. A fixed sample's interval would be wrong sooner or later if it was looked at after each pair.
//
// On a busy machine one process in ten may run at half speed from start to end. So the mean is a trimmed one, and its
// error comes from the winsorised values, as in Tukey and McLaughlin's test. That makes the chance an approximate one.

#include "history/paired.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gpuassay::history {
namespace {

// Trimming makes the true chance a quarter higher in simulations, and 5% is promised.
constexpr double chance_of_error = 0.035;
// The prior's weight, in pairs. A small one lets a large effect be decided by few.
constexpr double prior_pairs = 0.1;
// One in so many of the ratios is left out at each end.
constexpr std::size_t trimmed_one_in = 5;

constexpr const char* ratio_name = "ratio";
constexpr const char* low_name = "ratio_low";
constexpr const char* high_name = "ratio_high";

// How far the interval reaches from the mean of so many values, in their standard deviations.
double reach_in_deviations(double count, double chance) {
  const double prior_share = prior_pairs / (count + prior_pairs);
  const double explained = (1 - std::pow(chance * chance * prior_share, 1 / count)) / (1 - prior_share);
  return explained < 1 ? std::sqrt(explained / (1 - explained)) : HUGE_VAL;
}

}  // namespace

Interval paired_ratio(std::span<const double> logs, std::size_t judged) {
  if (logs.empty()) return {0, 0, HUGE_VAL};
  const std::vector<double> all = sorted(logs);
  const std::size_t trimmed = all.size() / trimmed_one_in;
  const std::span kept = std::span(all).subspan(trimmed, all.size() - 2 * trimmed);
  const auto count = static_cast<double>(kept.size());
  const double mean = std::accumulate(kept.begin(), kept.end(), 0.0) / count;
  double squares = 0;
  for (const double value : all) {
    const double distance = std::clamp(value, kept.front(), kept.back()) - mean;
    squares += distance * distance;
  }
  const double deviations =
      reach_in_deviations(count, chance_of_error / static_cast<double>(std::max<std::size_t>(judged, 1)));
  if (std::isinf(deviations)) return {std::exp(mean), 0, HUGE_VAL};
  const double reach = deviations * std::sqrt(squares / count);
  return {std::exp(mean), std::exp(mean - reach), std::exp(mean + reach)};
}

SpeedChange verdict_on(const Interval& ratio, double threshold) {
  const double limit = 1 + threshold;
  const double slack = std::sqrt(limit);
  if (ratio.value > limit) return ratio.low > limit / slack ? SpeedChange::slower : SpeedChange::undecided;
  if (ratio.value < 1 / limit) return ratio.high < slack / limit ? SpeedChange::faster : SpeedChange::undecided;
  return ratio.high < limit * slack && ratio.low > 1 / (limit * slack) ? SpeedChange::same : SpeedChange::undecided;
}

void set_ratio(protocol::Measurement& measured, const Interval& ratio) {
  if (ratio.value <= 0) return;
  measured.conditions[ratio_name] = ratio.value;
  if (std::isinf(ratio.high)) return;
  measured.conditions[low_name] = ratio.low;
  measured.conditions[high_name] = ratio.high;
}

Judgement judge_paired(const record::Measurement& before, const record::Measurement& after, double threshold) {
  Judgement judgement{
      .old_seconds = before.seconds,
      .new_seconds = after.seconds,
      .ratio = {condition(after, ratio_name), condition(after, low_name), condition(after, high_name, HUGE_VAL)},
      .pairs = static_cast<std::size_t>(condition(after, "rounds", 1))};
  judgement.verdict = verdict_on(judgement.ratio, threshold);
  if (judgement.verdict == SpeedChange::undecided && judgement.ratio.high > 1 + threshold)
    judgement.doubt = judgement.ratio.value > 0 ? Doubt::time_limit : Doubt::no_time;
  return judgement;
}

}  // namespace gpuassay::history
