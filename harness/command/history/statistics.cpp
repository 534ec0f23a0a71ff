#include "history/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace gpuassay::history {
namespace {

constexpr double deviations_for_95_percent = 1.96;
// Of normal samples, the median's standard error over the mean's.
constexpr double median_inefficiency = 1.2533;

}  // namespace

std::vector<double> sorted(std::span<const double> values) {
  std::vector<double> copy(values.begin(), values.end());
  std::sort(copy.begin(), copy.end());
  return copy;
}

double quantile(std::span<const double> sorted_values, double share) {
  if (sorted_values.empty()) return 0;
  const double rank = std::clamp(share, 0.0, 1.0) * static_cast<double>(sorted_values.size() - 1);
  const auto below = static_cast<std::size_t>(rank);
  const std::size_t above = std::min(below + 1, sorted_values.size() - 1);
  return std::lerp(sorted_values[below], sorted_values[above], rank - static_cast<double>(below));
}

Interval quantile_interval(std::span<const double> sorted_values, double share) {
  if (sorted_values.empty()) return {};
  // How many samples lie below the true quantile is binomial.
  const double reach =
      deviations_for_95_percent * std::sqrt(share * (1 - share) / static_cast<double>(sorted_values.size()));
  return {quantile(sorted_values, share), quantile(sorted_values, share - reach),
          quantile(sorted_values, share + reach)};
}

Interval median_interval(double median, double deviation, double count) {
  if (median <= 0) return {};
  const double reach = deviations_for_95_percent * median_inefficiency * deviation / std::sqrt(std::max(count, 1.0));
  return {median, median / (1 + reach / median), median + reach};
}

}  // namespace gpuassay::history
