#pragma once

// The program's own programs and kernels. An entry stays until the driver gives out
// its handle again.

#include "hooks/recorder/opencl/memory.hpp"

namespace gpuassay::recorder {

struct KernelState {
  struct Slot {
    Argument argument = {};
    std::weak_ptr<const View> view = {};  ///< A kernel does not keep its arguments alive.
    const void* address = nullptr;        ///< Of shared memory.
  };

  Key key = 0;  ///< 0 if its program was not seen.
  std::vector<Slot> slots = {};
  int references = 1;
};

/// The mutex must be held.
KernelState& state_of(cl_kernel kernel);

}  // namespace gpuassay::recorder
