#pragma once

#include "supervisor/task.hpp"

namespace gpuassay::supervisor {

/// Has workers reduce a generated program that failed, and gives the failure its shape and its reduction. One that
/// does not fail alone in the same way is left as it is.
void reduce_program(Outcome& failure, Settings settings);

}  // namespace gpuassay::supervisor
