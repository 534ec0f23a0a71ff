// The rules of timing for the Python harness, which calls them through ctypes. They take no callbacks, since ctypes
// drops an exception in one, such as that of Ctrl-C.

#include <cmath>
#include <memory>

#include "gpuassay/export.hpp"
#include "timing/host_load.hpp"
#include "timing/sampling.hpp"

using namespace gpuassay::timing;

extern "C" {

GPUASSAY_API extern const StoppingRule gpuassay_quick_rule = quick_rule;
GPUASSAY_API extern const StoppingRule gpuassay_full_rule = full_rule;
GPUASSAY_API extern const StoppingRule gpuassay_simulator_rule = simulator_rule;

GPUASSAY_API void gpuassay_turn_rule(double seconds, StoppingRule* result) {
  *result = turn_rule(seconds);
}

GPUASSAY_API void gpuassay_estimate(const double* samples, std::size_t count, Estimate* result) {
  *result = estimate({samples, samples + count});
}

GPUASSAY_API bool gpuassay_is_enough(const StoppingRule* rule, const double* samples, std::size_t count, double spent) {
  return is_enough(*rule, {samples, samples + count}, spent);
}

GPUASSAY_API HostLoad* gpuassay_start_load() {
  return new HostLoad;
}

/// Frees `load`, and gives the share of others, or NaN if it is not known.
GPUASSAY_API double gpuassay_end_load(HostLoad* load) {
  return std::unique_ptr<HostLoad>(load)->share_of_others().value_or(NAN);
}
}
