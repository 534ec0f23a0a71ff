#pragma once

// Makes a launch through either raw API.

#include "launch/outputs.hpp"
#include "raw/driver.hpp"

namespace gpuassay::launches {

/// The program must be in the driver's own language.
raw::Object build(raw::Driver& driver, const launch::Program& program);

/// Is given a function that makes the launch again from its first contents, and gives its seconds.
using Repeater = std::function<void(const std::function<double()>& again)>;

/// Launches a kernel of `program`, which stands for the launch's own. Every buffer lies between guards, except on a
/// simulator, which sees a stray access only if it leaves the allocation.
launch::Outputs execute(raw::Driver& driver, const DeviceInfo& device, const raw::Object& program,
                        const launch::Launch& launch, const Repeater& repeat = {});

}  // namespace gpuassay::launches
