#pragma once

// PTX is assembled by the driver, or by the ptxas that GPUASSAY_PTXAS names, and never by NVRTC.

#include "supervisor/task.hpp"

namespace gpuassay::diagnosis {

/// A UsageError if the variable names something else than a ptxas.
void require_assembler();

/// Such as "13.0".
std::string assembler_version(const protocol::DeviceRecord& device);

/// Such as "ptxas 13.5", or nothing where the assembler is a part of the driver.
std::string own_assembler();

/// Whether the failure's kernel was given as PTX.
bool is_in_ptx(const supervisor::Outcome& failure);

}  // namespace gpuassay::diagnosis
