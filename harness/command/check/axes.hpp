#pragma once

#include "supervisor/task.hpp"

namespace gpuassay::check {

/// A UsageError unless the cases have taken each axis's values, and those are of the kind that their grids list.
void require_axes(const std::vector<supervisor::Task>& cases, const protocol::Axes& axes);

}  // namespace gpuassay::check
