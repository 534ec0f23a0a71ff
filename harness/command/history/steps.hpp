#pragma once

// Lasting changes in a noisy series.

#include <cstddef>
#include <span>
#include <vector>

namespace gpuassay::history {

/// How many runs must show a change before it counts as lasting.
inline constexpr std::size_t confirming_runs = 3;

struct Step {
  std::size_t first = 0;  ///< The place of the first value at the new level.
  double before = 0;
  double after = 0;
};

struct Fit {
  std::vector<Step> steps = {};
  double level = 0;  ///< Where the series is now.
  double noise = 0;  ///< The standard deviation from run to run, as a share of the level.
  /// How many of the last values lie far above the level, while they are too few to make a step.
  std::size_t high_tail = 0;
};

/// Finds the changes of more than `threshold` (a share) in positive values, in time linear in their count.
/// Outliers make no step, unless they are low and come first, and a slow drift makes one whenever it adds up to the
/// threshold.
Fit find_steps(std::span<const double> values, double threshold);

}  // namespace gpuassay::history
