#pragma once

#include <filesystem>
#include <string>

namespace gpuassay::launches {

/// The `main` of a worker that builds and runs launches for `diagnose` and `record`, as recording/replay.hpp says.
int replay(const std::string& device_id, const std::filesystem::path& folder);

}  // namespace gpuassay::launches
