#pragma once

// Cases that are run as evidence about others.

#include "diagnosis/investigation.hpp"

namespace gpuassay::diagnosis {

/// Traces, doubts and repeats the failures of a pass, and applies the known defects to what is left.
void settle_statuses(const Investigation& investigation, const supervisor::Settings& settings,
                     supervisor::FirstPass& pass);

/// Overwritten guards speak against a user's kernel only where the driver fills them, and keeps a launch in its place.
void doubt_overruns(const Investigation& investigation, std::vector<supervisor::Outcome>& outcomes);

/// Runs the raw cases that bear on the failures, and the twins in C++ of other bindings' failures, where they were not
/// planned.
std::vector<supervisor::Outcome> gather_controls(const Investigation& investigation,
                                                 const std::vector<supervisor::Outcome>& outcomes);

}  // namespace gpuassay::diagnosis
