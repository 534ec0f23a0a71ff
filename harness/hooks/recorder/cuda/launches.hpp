#pragma once

#include "hooks/recorder/cuda/calls.hpp"

namespace gpuassay::recorder {

/// A launch by any of the driver's calls.
struct CudaLaunch {
  CUfunction function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  CUstream stream;
  void** parameters;
  void** extra;
  bool is_cooperative;
  std::array<unsigned, 3> cluster = {};
};

/// On the way into and out of its call.
void follow_launch(const CudaLaunch& launch, const CUpti_CallbackData& data);

}  // namespace gpuassay::recorder
