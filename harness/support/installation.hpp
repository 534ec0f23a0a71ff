#pragma once

// Files that come with the command, found from where it is.

#include <filesystem>
#include <string>

namespace gpuassay::support {

/// Where a file is that the build tree has at this path. An installed tree may name its folders otherwise.
std::filesystem::path installed(const std::filesystem::path& from_prefix);

inline std::string cases_worker() {
  return installed("libexec/gpuassay/gpuassay-cases");
}

inline std::string launches_worker() {
  return installed("libexec/gpuassay/gpuassay-launches");
}

inline std::string benchmarks_worker() {
  return installed("libexec/gpuassay/gpuassay-benchmarks");
}

inline std::filesystem::path shipped_defects() {
  return installed("share/gpuassay/known-defects.toml");
}

}  // namespace gpuassay::support
