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

/// Whether two arrays have one number type and shape, are in one context, and lie as a whole new array would.
bool are_alike_and_dense(const Array& left, const Array& right);

/// For such arrays, a new one of their type with `expression()` of each `a` and `b`. `symbol` stands for that
/// expression, which is asked for only once for each type.
Array evaluate_dense(char symbol, std::string (*expression)(char, const Dtype&), const Array& left, const Array& right);

}  // namespace gpuassay::detail
