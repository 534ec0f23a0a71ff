#pragma once

#include "raw/cuda.hpp"
#include "sequences/dialect.hpp"

namespace gpuassay::cuda_calls {

/// What the model must know of a device. A process that loads no driver can have one too.
struct Target {
  std::string api = "cuda";
  std::string name = {};
  std::string driver = {};
  bool has_pools = false;
  bool pages_managed_memory = false;  ///< The host may use it while the device works on other memory.
  bool registers_memory = false;
  std::size_t page_bytes = 0;  ///< Of virtual memory, if it has that.
  int highest_priority = 0;
  std::size_t max_allocation_bytes = 0;

  static Target describe(CUdevice device, const DeviceInfo& info);
};

}  // namespace gpuassay::cuda_calls
