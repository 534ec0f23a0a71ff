#pragma once

// Checks of code that computes outputs from inputs, in each work-item for itself.

#include "kernel_checks/check.hpp"

namespace gpuassay::kernel_checks {

/// How much of a formula a case checks.
struct Form {
  const char* name;
  std::vector<int> widths;  ///< CUDA has scalars only.
  bool is_quick;
};

const Form& scalar_form();
const Form& vector_form();    ///< Three wide.
const Form& wide_form();      ///< Sixteen wide.
const Form& thorough_form();  ///< Every width, and many more inputs.

struct Variable {
  std::string name;
  const Type* type;
  int width = 1;
};

struct Formula {
  /// What one call must give, with each index counted from its own first output. For inputs whose result is undefined
  /// it gives nothing, and they are not used.
  using Reference = std::function<std::vector<Expected>(Workload::Words inputs)>;

  std::vector<Variable> inputs;
  std::vector<Variable> outputs;
  std::string code;  ///< Statements. `r = ` goes before a bare expression.
  Reference reference;
  int lanes = 1;                 ///< So many calls are made at once, with a vector in place of each scalar variable.
  bool has_common_types = true;  ///< Other formulas have the same inputs and outputs.
  std::vector<std::string> variants = {};  ///< If its outputs come from variants of one call, each one's expression.
};

/// With inputs that mix special values, hard cases and random bits.
Check make_check(const Formula& formula, const Form& form, const Target& target);

/// Adds `base` in one form. `make` gives its checks for one width.
void add(Case base, const Form& form, std::function<std::vector<Check>(const Target&, int width)> make);

/// `code` with its marks replaced: $T by the type, $U and $S by the unsigned and signed integers of its size, $I by
/// int, and $N by the width. Each is a vector if `width` is above 1. $t is the scalar type, and $B its bits.
std::string instantiate(std::string code, const Target& target, const Type& type, int width = 1);

}  // namespace gpuassay::kernel_checks
