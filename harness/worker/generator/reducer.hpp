#pragma once

#include <functional>

#include "generator/tree.hpp"

namespace gpuassay::generator {

/// Makes `program` smaller and plainer in place, for as long as `still_fails` accepts some change. Each program that
/// it is asked about has defined behaviour, and the same answers lead to the same questions.
void reduce(Program& program, const std::function<bool(const Program&)>& still_fails);

}  // namespace gpuassay::generator
