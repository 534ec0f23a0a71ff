#pragma once

#include <string>
#include <vector>

#include "supervisor/discovery.hpp"

namespace gpuassay::diagnosis {

/// Everything that hides a device or keeps a binding from one, each with what to do.
std::vector<protocol::Problem> find_problems(const supervisor::Inventory& inventory);

}  // namespace gpuassay::diagnosis
