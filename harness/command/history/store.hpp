#pragma once

// Adding to a history.

#include <optional>
#include <vector>

#include "history/loaded_run.hpp"
#include "history/sqlite.hpp"

namespace gpuassay::history {

/// Stores all the runs or none. Gives the id of each, or none for one that was there already.
std::vector<std::optional<std::int64_t>> add_runs(Database& database, const std::vector<LoadedRun>& runs);

}  // namespace gpuassay::history
