#pragma once

// From a check to a launch.

#include "kernel_checks/program.hpp"
#include "launches/trials.hpp"

namespace gpuassay::kernel_checks {

/// The launch has no program, since many checks share one.
launches::Showing lower(const Source::Entry& entry, const Check& check, Workload workload);

/// One of several checks, with the program that they make together.
launches::Showing lower(const std::vector<const Check*>& checks, std::size_t which, Workload workload,
                        const Target& target);

/// The same launch with as few work-items as still fail as the case did, if it does at all.
std::optional<launches::Showing> show_fewest(const launches::Trials& trials, const std::vector<const Check*>& checks,
                                             std::size_t which, const Workload& workload);

}  // namespace gpuassay::kernel_checks
