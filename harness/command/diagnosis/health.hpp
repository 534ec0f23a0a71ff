#pragma once

// Warnings of devices that give right results, but are far slower than healthy ones, are faster than their figures
// allow, or are beginning to fail.

#include <functional>

#include "record/run.hpp"

namespace gpuassay::diagnosis {

/// Whether it is faster than the hardware's figures allow, so that they are no measure of it.
inline bool beats_peak(const protocol::Measurement& measured) {
  return measured.fraction_of_peak > 1.02;
}

/// One finding for each card and cause. `rerun` gives the command for one of the run's results.
std::vector<record::Finding> find_warnings(const record::Run& run,
                                           const std::function<std::string(std::size_t)>& rerun);

}  // namespace gpuassay::diagnosis
