#pragma once

#include "check/commands.hpp"

namespace gpuassay::check {

/// Says which NVRTC and CUDA runtime each Python binding loads on the first CUDA device, and whether they are mixed.
/// Without --binding, it is about the bindings for CUDA that are installed.
std::string format_toolkits(const CheckOptions& options, const supervisor::Inventory& inventory);

}  // namespace gpuassay::check
