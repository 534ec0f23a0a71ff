// The timing loop for the Python harness, which calls it through ctypes.

#include <cmath>
#include <cstdint>

#include "gpuassay/export.hpp"
#include "timing/sampling.hpp"

using namespace gpuassay::timing;

extern "C" {

GPUASSAY_API extern const StoppingRule gpuassay_quick_rule = quick_rule;
GPUASSAY_API extern const StoppingRule gpuassay_full_rule = full_rule;
GPUASSAY_API extern const StoppingRule gpuassay_simulator_rule = simulator_rule;

GPUASSAY_API void gpuassay_estimate(const double* samples, std::size_t count, Estimate* result) {
  *result = estimate({samples, samples + count});
}

/// The caller keeps what `take` gives; a NaN ends the sampling. Gives the other load, or NaN if it is not known.
GPUASSAY_API double gpuassay_sample(const StoppingRule* rule, double (*take)(), double (*now)()) {
  StoppingRule live_rule = *rule;
  const auto take_or_end = [&] {
    const double seconds = take();
    if (std::isnan(seconds)) live_rule = {.fewest_samples = SIZE_MAX, .most_samples = 0};
    return seconds;
  };
  return sample(live_rule, take_or_end, now).other_load.value_or(NAN);
}
}
