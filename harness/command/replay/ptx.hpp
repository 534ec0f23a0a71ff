#pragma once

// The PTX behind a CUDA kernel, which is its second opinion.

#include <optional>

#include "launch/launch.hpp"

namespace gpuassay::replay {

/// From PTX itself, a cubin that has it, or by cuobjdump a fatbin: the newest that the architecture can run.
std::optional<std::string> find_ptx(const launch::Program& program, const std::string& kernel, int architecture);

/// Without its other kernels, its comments and its data for debuggers.
std::string cut_ptx(const std::string& ptx, const std::string& kernel);
/// Marked as of a version that a driver of this CUDA, such as "13.0", assembles. Most kernels need no newer one.
std::string backdated_ptx(std::string ptx, const std::string& driver_version);
/// With a rounding mode on each sum and product, so that none is fused.
std::string unfused_ptx(const std::string& ptx);

/// The cubin that each installed ptxas makes of it, by its version.
std::map<std::string, std::string> assemble_with_each(const std::string& ptx, int architecture);

/// A program of the CUDA toolkit's, if it is installed.
std::optional<std::string> find_cuda_tool(const std::string& name);

}  // namespace gpuassay::replay
