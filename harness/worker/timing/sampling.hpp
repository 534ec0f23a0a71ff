#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

namespace gpuassay::timing {

/// When to stop sampling.
struct StoppingRule {
  std::size_t fewest_samples = 10;
  std::size_t most_samples = 1000;
  double shortest_seconds = 0;
  double longest_seconds = 0;  ///< Ends sampling however noisy it is, once there are the fewest samples.
  double noise = 0.005;        ///< Enough, as the half width of the median's interval over the median.
};

/// The rules for each tier and for simulators, whose times say nothing about any hardware.
inline constexpr StoppingRule quick_rule{.shortest_seconds = 0.05, .longest_seconds = 0.25};
inline constexpr StoppingRule full_rule{.shortest_seconds = 0.25, .longest_seconds = 1};
inline constexpr StoppingRule simulator_rule{.fewest_samples = 3};

/// The rule for one turn, which lasts so long whatever its samples show.
constexpr StoppingRule turn_rule(double seconds) {
  return {.fewest_samples = 1, .most_samples = 200, .shortest_seconds = seconds, .longest_seconds = seconds};
}

/// A median, with its 95% confidence interval.
struct Estimate {
  double median = 0;
  double low = 0;
  double high = 0;
};

/// From the order of the samples alone, so it assumes nothing about their distribution.
Estimate estimate(std::vector<double> samples);

/// Whether the samples that were taken in `spent` seconds meet the rule.
bool is_enough(const StoppingRule& rule, const std::vector<double>& samples, double spent);

struct Samples {
  std::vector<double> kept;
  std::size_t dropped = 0;
  std::optional<double> other_load;  ///< The share of the cores that other work had meanwhile.
  std::vector<double> turns;         ///< As in a Measurement.
};

/// Takes samples until the rule is met. `take` gives none for a sample that must be dropped; where most are, fewer
/// than the rule's fewest may be kept. `now` gives seconds on any clock.
Samples sample(const StoppingRule& rule, const std::function<std::optional<double>()>& take,
               const std::function<double()>& now);

/// The same in each turn that `await_turn` gives. The load is left out, since it would be that of the other side.
Samples sample_in_turns(const StoppingRule& rule, const std::function<bool()>& await_turn,
                        const std::function<std::optional<double>()>& take, const std::function<double()>& now);

}  // namespace gpuassay::timing
