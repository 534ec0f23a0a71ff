#pragma once

// Elementwise expressions without a copy of any operand, which would be much of what a small operation costs.

#include <span>
#include <string_view>

#include "gpuassay/elementwise.hpp"

namespace gpuassay::detail {

/// An operand that the caller keeps alive, under a name that is known to be a good one.
struct OperandView {
  std::string_view name;
  const Operand* value;
};

/// What `elementwise` does. `dtype` is the result's, and counts only without `out`.
Array evaluate(std::string_view expression, std::span<const OperandView> operands, const std::optional<Array>& out,
               const std::optional<Dtype>& dtype, std::string_view preamble = {});

}  // namespace gpuassay::detail
