#pragma once

// The ptxas that GPUASSAY_PTXAS names, which takes the place of the driver's own assembler.

#include "launch/launch.hpp"

namespace gpuassay::ptx {

/// Empty if there is none.
std::string chosen_assembler();

/// The cubin that it makes of a program in PTX. Throws BuildError with what it printed.
launch::Program assemble(const launch::Program& program, int architecture);

}  // namespace gpuassay::ptx
