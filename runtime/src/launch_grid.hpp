#pragma once

#include "program_state.hpp"

namespace gpuassay::detail {

/// Checks a launch's sizes against the kernel and the device, and picks a local size if it has none.
backend::LaunchSize plan_grid(const DeviceInfo& device, const KernelState& kernel, const Launch& launch);

}  // namespace gpuassay::detail
