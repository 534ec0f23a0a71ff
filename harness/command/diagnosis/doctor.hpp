#pragma once

#include <string>

#include "supervisor/discovery.hpp"

namespace gpuassay::diagnosis {

/// Everything that hides a device or keeps a binding from one, as a list with what to do about each.
std::string format_problems(const supervisor::Inventory& inventory);

}  // namespace gpuassay::diagnosis
