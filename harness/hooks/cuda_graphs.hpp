#pragma once

#include <map>
#include <mutex>

#include "hooks/cuda_driver.hpp"

namespace gpuassay::watch {

/// What the launch of each executable graph does to memory. Any thread may call it.
class CudaGraphs {
 public:
  struct Footprint {
    /// Each allocation that outlives the launch. Then, with no address, the further memory that the graph needs on
    /// each device for those that it frees itself.
    std::vector<MemoryNodes::Allocation> needs;
    std::vector<CUdeviceptr> frees;  ///< Of what other graphs allocated.
  };

  void set(CUgraphExec executable, const MemoryNodes& nodes);
  Footprint footprint(CUgraphExec executable);

 private:
  std::mutex mutex_;
  std::map<CUgraphExec, Footprint> footprints_;
};

}  // namespace gpuassay::watch
