#pragma once

// The source behind what NVRTC compiles, which is a second opinion of NVRTC.

namespace gpuassay::recorder {

/// Shows this library's functions to the one that LD_AUDIT names, which then calls them.
void ask_for_sources();

}  // namespace gpuassay::recorder
