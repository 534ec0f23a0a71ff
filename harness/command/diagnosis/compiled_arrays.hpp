#pragma once

// An array program that is right step by step and wrong as a whole has been through two compilers: the library's, and
// the driver's. `gpuassay diagnose` on its script tells which is at fault.

#include "supervisor/task.hpp"

namespace gpuassay::diagnosis {

/// Whether the finding is of such a program, has its script, and is on a driver's device.
bool is_compiled_wrongly(const supervisor::Outcome& failure, const record::Finding& finding);

/// Settles the finding's blame. It is `unknown` where the experiments do not reach, or there is no time for them.
void question_compilers(const supervisor::Outcome& failure, bool has_time, record::Finding& finding);

}  // namespace gpuassay::diagnosis
