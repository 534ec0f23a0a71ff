#pragma once

#include "launch/launch.hpp"
#include "raw/driver.hpp"

namespace gpuassay::launches {

/// Throws std::logic_error if the arguments do not fit the kernel's parameters, as far as the driver tells those.
/// Drivers take many such mistakes, and crash or compute with the wrong bits.
void require_fit(const launch::Launch& launch, const std::vector<raw::Parameter>& parameters);

}  // namespace gpuassay::launches
