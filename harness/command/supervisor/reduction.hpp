#pragma once

// The one loop of every reduction. The case's own steps propose candidates from a process that loads no driver, and so
// outlives whatever a candidate does. Workers try them, and are replaced as they fail.

#include "supervisor/task.hpp"

namespace gpuassay::supervisor {

/// The smallest form of a failure. Nothing if its case has no steps, or does not fail alone in the same way.
std::optional<Reduced> reduce(const Outcome& failure, Settings settings);

/// Reduces a generated program that failed, and gives the failure its shape and the words of the smallest form.
void reduce_program(Outcome& failure, const Settings& settings);

}  // namespace gpuassay::supervisor
