// The series is fitted, in logarithms, by levels that change now and then. A value costs its squared distance from
// its level in units of noise, up to a cap, so that an outlier has little say. A change of level costs more than
// two capped values, so it takes three to pay for one. Levels come from a grid, which makes the best fit a shortest
// path.

#include "history/steps.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "history/statistics.hpp"

namespace gpuassay::history {
namespace {

constexpr double cap = 9;
constexpr double cost_of_change = 22;
static_assert((confirming_runs - 1) * cap < cost_of_change && cost_of_change < confirming_runs * cap);

constexpr std::size_t most_levels = 96;
// Of normal values, the standard deviation over the median distance from the centre.
constexpr double deviation_per_median_distance = 1.4826;
// Noise is known poorly from a few values, and is taken as if this many more had been as far off again.
constexpr double doubt_in_values = 3;
constexpr double suspect_deviations = 5;
// One value says nothing of its level's noise, so a rise from it must be by a factor that outliers seldom reach.
constexpr double clear_rise = 2;
// After so many runs the fit finds such a rise by itself.
constexpr std::size_t longest_clear_tail = 12;
constexpr std::size_t longest_clear_head = 30;

// From the differences between neighbours, which few steps and outliers disturb.
double estimate_noise(const std::vector<double>& logs) {
  std::vector<double> distances;
  for (std::size_t place = 1; place < logs.size(); ++place) {
    distances.push_back(std::abs(logs[place] - logs[place - 1]) / std::numbers::sqrt2);
  }
  const double rough = deviation_per_median_distance * median(distances);
  double squares = 0;
  double count = 0;
  for (const double distance : distances) {
    if (distance > 3 * rough) continue;
    squares += distance * distance;
    ++count;
  }
  return count > 0 ? std::sqrt(squares / count) : 0;
}

// Each value's median with its neighbours. No level is needed where only an outlier lies.
std::vector<double> without_outliers(const std::vector<double>& logs) {
  if (logs.size() < 3) return logs;
  std::vector<double> medians;
  for (std::size_t place = 2; place < logs.size(); ++place) {
    const auto [low, high] = std::minmax(logs[place - 2], logs[place - 1]);
    medians.push_back(std::clamp(logs[place], low, high));
  }
  return medians;
}

std::vector<double> grid_levels(const std::vector<double>& logs, double spacing) {
  const auto [lowest, highest] = std::minmax_element(logs.begin(), logs.end());
  for (;; spacing *= 2) {
    std::vector<double> levels;
    for (std::size_t place = 0; place < logs.size() && levels.size() <= most_levels; ++place) {
      const double level = *lowest + spacing * std::round((logs[place] - *lowest) / spacing);
      const auto next = std::lower_bound(levels.begin(), levels.end(), level);
      if (next == levels.end() || *next != level) levels.insert(next, level);
    }
    if (levels.size() <= most_levels || spacing > *highest - *lowest) return levels;
  }
}

// The places at which the best fit's stretches start, then the end.
std::vector<std::size_t> best_boundaries(const std::vector<double>& logs, double unit) {
  const std::vector<double> levels = grid_levels(without_outliers(logs), unit / 2);
  // For each level, the best fit so far that ends on it: its cost, and where that last stretch starts.
  std::vector<double> costs(levels.size());
  std::vector<std::size_t> starts(levels.size());
  std::vector<std::size_t> best_starts(logs.size());
  double best = 0;
  for (std::size_t place = 0; place < logs.size(); ++place) {
    const double after_change = best + cost_of_change;
    best = HUGE_VAL;
    for (std::size_t level = 0; level < levels.size(); ++level) {
      if (after_change < costs[level]) {
        costs[level] = after_change;
        starts[level] = place;
      }
      const double distance = (logs[place] - levels[level]) / unit;
      costs[level] += std::min(distance * distance, cap);
      if (costs[level] >= best) continue;
      best = costs[level];
      best_starts[place] = starts[level];
    }
  }
  std::vector<std::size_t> boundaries{logs.size()};
  while (boundaries.back() > 0) {
    boundaries.push_back(best_starts[boundaries.back() - 1]);
  }
  std::reverse(boundaries.begin(), boundaries.end());
  return boundaries;
}

// The fit takes a level of one or two values for outliers. At the start of a series they are all that is known of how
// it was, so they count as a level if the next lies far above them. Gives their number.
std::size_t low_start(std::span<const double> stretch, double unit, double noise) {
  for (std::size_t count = confirming_runs - 1; count > 0; --count) {
    if (stretch.size() < count + confirming_runs) continue;
    const std::span rest = stretch.subspan(count);
    const double start = std::ranges::max(stretch.first(count));
    const double rise = median(rest) - start;
    const auto is_high = [&](double value) { return value > start + rise / 2; };
    if (!is_high(rest[0]) || std::cmp_less(std::ranges::count_if(rest, is_high), confirming_runs)) continue;
    const bool may_be_outlier = count == 1 && noise > 0;
    if (rise > std::max(suspect_deviations * unit, may_be_outlier ? std::log(clear_rise) : 0)) return count;
  }
  return 0;
}

// Whether the tail is a clear factor higher than the head, and all of it above all of that but its outliers.
bool is_clearly_above(std::span<const double> tail, std::span<const double> head, double threshold) {
  const double lowest = std::ranges::min(tail);
  const bool is_apart = lowest > std::ranges::max(without_outliers({head.begin(), head.end()}));
  return is_apart && lowest > std::sqrt(median(head) * median(tail)) &&
         median(tail) > median(head) * std::max(clear_rise, 1 + threshold);
}

// In a short or noisy series the fit lets even a large rise pass for noise. This gives how many of the last values
// lie clearly above those before them, of which there must be `fewest`.
std::size_t clear_tail(std::span<const double> values, std::size_t fewest, double threshold) {
  const std::size_t longest = std::min(longest_clear_tail, values.size() - std::min(fewest, values.size()));
  for (std::size_t count = longest; count > 0; --count) {
    const std::span head = values.first(values.size() - count);
    if (is_clearly_above(values.last(count), head.last(std::min(head.size(), longest_clear_head)), threshold))
      return count;
  }
  return 0;
}

}  // namespace

Fit find_steps(std::span<const double> values, double threshold) {
  if (values.empty()) return {};
  if (std::all_of(values.begin(), values.end(), [&](double value) { return value == values[0]; })) {
    return {.level = values[0]};
  }
  // The noise of a series that is this short is not known at all.
  if (const std::size_t high = clear_tail(values, 1, threshold);
      high > 0 && std::max(high, values.size() - high) < confirming_runs) {
    return {.level = median(values.first(values.size() - high)), .high_tail = high};
  }
  std::vector<double> logs(values.size());
  std::transform(values.begin(), values.end(), logs.begin(), [](double value) { return std::log(value); });
  const double smallest = std::log1p(threshold);
  Fit fit{.noise = estimate_noise(logs)};
  // A series that is far steadier than the threshold needs no finer a fit.
  const double unit = std::max(fit.noise * (1 + doubt_in_values / static_cast<double>(logs.size())), smallest / 5);
  std::vector<std::size_t> boundaries = best_boundaries(logs, unit);
  if (const std::size_t count = low_start(std::span(logs).first(boundaries[1]), unit, fit.noise); count > 0) {
    boundaries.insert(boundaries.begin() + 1, count);
  }
  const std::size_t last = boundaries[boundaries.size() - 2];
  const std::size_t clear = clear_tail(values.subspan(last), last == 0 ? 1 : confirming_runs, threshold);
  if (clear >= confirming_runs) boundaries.insert(boundaries.end() - 1, values.size() - clear);
  double anchor = 0;
  for (std::size_t stretch = 0; stretch + 1 < boundaries.size(); ++stretch) {
    const std::size_t first = boundaries[stretch];
    fit.level = median(values.subspan(first, boundaries[stretch + 1] - first));
    if (stretch > 0 && std::abs(std::log(fit.level / anchor)) <= smallest) continue;
    if (stretch > 0) fit.steps.push_back({first, anchor, fit.level});
    anchor = fit.level;
  }
  const double suspect = std::log(fit.level) + std::max(suspect_deviations * unit, 2 * smallest);
  const auto usual = std::find_if(logs.rbegin(), logs.rend(), [&](double value) { return value <= suspect; });
  const auto high = static_cast<std::size_t>(usual - logs.rbegin());
  if (logs.size() - high >= confirming_runs) fit.high_tail = high;
  if (clear < confirming_runs) fit.high_tail = std::max(fit.high_tail, clear);
  return fit;
}

}  // namespace gpuassay::history
