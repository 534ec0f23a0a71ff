#pragma once

#include "hooks/opencl_driver.hpp"

namespace gpuassay::watch {

/// Follows commands and the waits for them. They keep released memory live, and are where a lazy driver finds
/// memory, or fails to.
void watch_commands(cl_icd_dispatch& table);

}  // namespace gpuassay::watch
