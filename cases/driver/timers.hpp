#pragma once

#include "raw/driver.hpp"

namespace gpuassay::cases {

/// Throws a Mismatch unless the times that the driver gives for kernels agree with the host's clock.
void expect_true_kernel_times(const raw::RawCase& raw);

}  // namespace gpuassay::cases
