#pragma once

// Where CUDA's headers are. NVRTC brings none, and a kernel that computes in halves needs cuda_fp16.h.

#include <filesystem>
#include <vector>

namespace gpuassay::cuda {

struct Headers {
  std::filesystem::path folder;
  int version = 0;  ///< As CUDA numbers versions: 13000.
};

/// The folders with cuda_fp16.h that may serve the NVRTC of this file and version. Those of its own version come
/// first, then older ones, then newer ones. Among equals, those that were installed with it come first.
std::vector<Headers> find_headers(const std::filesystem::path& nvrtc, int version);

}  // namespace gpuassay::cuda
