#pragma once

#include <span>
#include <vector>

#include "support/median.hpp"

namespace gpuassay::history {

/// An estimate with its 95% interval.
struct Interval {
  double value = 0;
  double low = 0;
  double high = 0;
};

std::vector<double> sorted(std::span<const double> values);

/// The value that a share of the sorted values lie below, between the two nearest. 0 if there are none.
double quantile(std::span<const double> sorted_values, double share);

using support::median;

/// A quantile with an interval from the ranks alone, which holds for any distribution.
Interval quantile_interval(std::span<const double> sorted_values, double share);

/// The same for a median of which only the count and the standard deviation are known.
Interval median_interval(double median, double deviation, double count);

}  // namespace gpuassay::history
