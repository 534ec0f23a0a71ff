#pragma once

// A compiler's options.

#include <string>
#include <vector>

namespace gpuassay::launch {

/// The words of a line of options, of which one may be in double quotes.
std::vector<std::string> split_options(const std::string& options);

/// Whether NVRTC's options name an architecture. Before CUDA 13 it refuses a second one.
bool chooses_architecture(const std::string& options);

/// The level for a driver that assembles PTX: that of the last `-ON` or `-Xptxas=-ON`, or else its usual one.
unsigned optimisation_level(const std::string& options);

}  // namespace gpuassay::launch
