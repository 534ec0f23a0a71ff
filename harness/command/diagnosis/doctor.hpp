#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "supervisor/discovery.hpp"

namespace gpuassay::diagnosis {

/// Everything that hides a device or keeps a binding from one, the most likely cause first. It reads this process's
/// environment, which must be the one that `inventory` was taken in. An `api` leaves out what concerns only the other.
std::vector<protocol::Problem> find_problems(const supervisor::Inventory& inventory, std::string_view api = {});

/// The same as a list, with what to do about each.
std::string format_problems(const supervisor::Inventory& inventory);

}  // namespace gpuassay::diagnosis
