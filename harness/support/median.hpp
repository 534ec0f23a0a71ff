#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace gpuassay::support {

/// The middle value, or the mean of the two there, as a measurement's `seconds` is of its samples. 0 if there are none.
inline double median(std::span<const double> values) {
  if (values.empty()) return 0;
  std::vector<double> copy(values.begin(), values.end());
  const auto middle = copy.begin() + static_cast<std::ptrdiff_t>(copy.size() / 2);
  std::nth_element(copy.begin(), middle, copy.end());
  return copy.size() % 2 == 1 ? *middle : (*middle + *std::max_element(copy.begin(), middle)) / 2;
}

}  // namespace gpuassay::support
