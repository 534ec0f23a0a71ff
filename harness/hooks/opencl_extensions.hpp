#pragma once

#include "hooks/opencl_driver.hpp"

namespace gpuassay::watch {

/// Counts Intel's unified shared memory, and notes each other allocator that the program looks up.
void watch_extensions(cl_icd_dispatch& table);

}  // namespace gpuassay::watch
