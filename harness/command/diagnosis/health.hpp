#pragma once

// Warnings of devices that give right results, but are far slower than healthy ones, or are beginning to fail.

#include <functional>

#include "record/run.hpp"

namespace gpuassay::diagnosis {

/// One finding for each card and cause. `rerun` gives the command for one of the run's results.
std::vector<record::Finding> find_warnings(const record::Run& run,
                                           const std::function<std::string(std::size_t)>& rerun);

}  // namespace gpuassay::diagnosis
