#pragma once

#include "generator/tree.hpp"
#include "kernel_checks/check.hpp"

namespace gpuassay::generator {

/// The program in the target's language. Its workload is `make_launch`.
kernel_checks::Check make_check(const Program& program, const launches::Target& target);

/// All of its launch but the source and the kernel's name. What it must leave is what the interpreter does.
launch::Launch make_launch(const Program& program, const launches::Target& target);

/// The text of a file that the build embedded, by its name.
std::string_view embedded(std::string_view name);

}  // namespace gpuassay::generator
