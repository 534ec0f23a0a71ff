#pragma once

// Failures that are nobody's fault.

#include "diagnosis/known_defects.hpp"

namespace gpuassay::diagnosis {

/// Gives a failure the status that it deserves: `no-room` or `unsupported` if the device could not run the case,
/// `known` if it is listed, and a pass with a note if it breaks no rule. A listed case that passes is `fixed`.
void settle_status(KnownDefects& defects, const supervisor::Settings& settings, supervisor::Outcome& outcome);

/// What a task needs, and what its device had, in words.
std::string describe_room(const supervisor::Task& task, const supervisor::Settings& settings);

}  // namespace gpuassay::diagnosis
