#pragma once

#include <vector>

#include "supervisor/task.hpp"

namespace gpuassay::diagnosis {

/// Fails each pass whose exact results differ from those of the first binding that passed its case on its device.
/// Both matched their own references, so it is their inputs or references that differ.
void compare_digests(std::vector<supervisor::Outcome>& outcomes);

}  // namespace gpuassay::diagnosis
