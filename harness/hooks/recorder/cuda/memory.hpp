#pragma once

#include "hooks/recorder/cuda/calls.hpp"

namespace gpuassay::recorder {

/// Finds the pointers in a capture's arguments, and gives it the regions that they reach. The ranges are addresses.
void find_regions(Capture& capture, std::uint64_t threads);

}  // namespace gpuassay::recorder
