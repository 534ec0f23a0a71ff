#pragma once

// recording.json, which makes a folder of launches a recording.

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace gpuassay::launch {

inline constexpr int recording_format = 1;

struct Manifest {
  std::set<std::string> devices = {};  ///< That gave the results, each with its driver.
  std::vector<std::string> notes = {};
};

void write_manifest(const std::filesystem::path& folder, const Manifest& manifest);
void remove_manifest(const std::filesystem::path& folder);
/// A UsageError if the folder is a recording that this version cannot read.
void require_known_format(const std::filesystem::path& folder);

}  // namespace gpuassay::launch
