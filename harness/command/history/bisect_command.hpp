#pragma once

#include <string>
#include <vector>

#include "history/archive.hpp"

namespace gpuassay::history {

/// The line for a shell that looks for the commit, between two device runs, at which these series got worse. Nothing
/// unless the runs are gpuassay's own, and name two commits. What the history does not know is left to a variable.
std::string bisect_command(const StoredDevice& device, const DeviceRun* last_good, const DeviceRun& first_bad,
                           const std::vector<const Item*>& items);

}  // namespace gpuassay::history
