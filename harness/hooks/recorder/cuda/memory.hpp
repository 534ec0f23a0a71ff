#pragma once

#include "hooks/recorder/cuda/modules.hpp"

namespace gpuassay::recorder {

/// Gives a capture the regions that its kernel can reach: by its arguments, by its module's globals, and by tables of
/// pointers in those. Their ranges are addresses. The stream must be idle.
void find_regions(Capture& capture, const CudaKernel& kernel, CUstream stream);

/// False if the driver refuses.
bool read_memory(Range range, char* to, CUstream stream);

}  // namespace gpuassay::recorder
