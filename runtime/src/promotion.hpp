#pragma once

#include <span>

#include "gpuassay/elementwise.hpp"

namespace gpuassay::detail {

/// The type that NumPy 2 gives operands together. Weak scalars count only by their kind.
Dtype common_dtype(std::span<const Operand* const> operands);

}  // namespace gpuassay::detail
