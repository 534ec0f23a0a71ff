#pragma once

// Whether a new build is slower than an old one that was timed beside it.

#include <span>

#include "history/judgement.hpp"

namespace gpuassay::history {

/// The ratio of the new time to the old, from its logarithm in each pair of processes. With a chance of 95%, the
/// intervals of `judged` such measurements all hold, however often they are looked at as pairs come in. With too few
/// pairs the interval is from 0 to infinity.
Interval paired_ratio(std::span<const double> logs, std::size_t judged);

/// It is decided once the interval reaches no more than half of the threshold across that threshold.
SpeedChange verdict_on(const Interval& ratio, double threshold);

/// Keeps the ratio among the conditions of the new build's measurement.
void set_ratio(protocol::Measurement& measured, const Interval& ratio);

/// Judges by the ratio that `after` has been given.
Judgement judge_paired(const record::Measurement& before, const record::Measurement& after, double threshold);

}  // namespace gpuassay::history
