#include "timing/sampling.hpp"

#include <algorithm>
#include <cmath>

#include "support/median.hpp"
#include "timing/host_load.hpp"

namespace gpuassay::timing {
namespace {

Samples sample_to_rule(const StoppingRule& rule, const std::function<std::optional<double>()>& take,
                       const std::function<double()>& now) {
  const double start = now();
  Samples samples;
  for (double spent = 0; !is_enough(rule, samples.kept, spent);) {
    if (const std::optional<double> seconds = take()) {
      samples.kept.push_back(*seconds);
    } else {
      ++samples.dropped;
    }
    spent = now() - start;
    if (samples.dropped >= rule.fewest_samples && spent >= rule.longest_seconds) break;
  }
  return samples;
}

}  // namespace

Estimate estimate(std::vector<double> samples) {
  if (samples.empty()) return {};
  std::sort(samples.begin(), samples.end());
  const std::size_t count = samples.size();
  // How many samples lie below the true median is binomial, with a deviation of half the root of the count.
  const double reach = 1.96 * std::sqrt(static_cast<double>(count)) / 2;
  const auto outside = static_cast<std::size_t>(std::max(0.0, (static_cast<double>(count) - 1) / 2 - reach));
  return {support::median(samples), samples[outside], samples[count - 1 - outside]};
}

bool is_enough(const StoppingRule& rule, const std::vector<double>& samples, double spent) {
  if (samples.size() >= rule.most_samples) return true;
  if (samples.empty() || samples.size() < rule.fewest_samples || spent < rule.shortest_seconds) return false;
  const Estimate so_far = estimate(samples);
  return spent >= rule.longest_seconds || (so_far.high - so_far.low) / 2 <= rule.noise * so_far.median;
}

Samples sample(const StoppingRule& rule, const std::function<std::optional<double>()>& take,
               const std::function<double()>& now) {
  const HostLoad load;
  Samples samples = sample_to_rule(rule, take, now);
  samples.other_load = load.share_of_others();
  return samples;
}

Samples sample_in_turns(const StoppingRule& rule, const std::function<bool()>& await_turn,
                        const std::function<std::optional<double>()>& take, const std::function<double()>& now) {
  Samples all;
  while (await_turn()) {
    const Samples turn = sample_to_rule(rule, take, now);
    all.kept.insert(all.kept.end(), turn.kept.begin(), turn.kept.end());
    all.dropped += turn.dropped;
    all.turns.push_back(support::median(turn.kept));
  }
  return all;
}

}  // namespace gpuassay::timing
