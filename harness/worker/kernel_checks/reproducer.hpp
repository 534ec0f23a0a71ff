#pragma once

#include "kernel_checks/program.hpp"

namespace gpuassay::kernel_checks {

/// One C file of at most 150 lines that runs the first check of `source`, and exits with 1 if `workload` does not get
/// what it expects. Its header comment starts with the lines of `remarks`.
std::string write_reproducer(const Target& target, const Source& source, const Check& check, const Workload& workload,
                             const std::vector<std::string>& remarks);

}  // namespace gpuassay::kernel_checks
