#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "gpuassay/array.hpp"

namespace gpuassay {

/// An array or a number.
using Operand = std::variant<Array, Scalar>;

/// An operand, and the name that an expression knows it by.
struct NamedOperand {
  std::string name;
  Operand value;
};

struct ElementwiseOptions {
  std::optional<Array> out = {};    ///< Where the result goes. It may overlap the operands.
  std::optional<Dtype> dtype = {};  ///< The result's type. By default `out`'s, else the operands' promoted.
  std::string preamble = {};        ///< Functions and macros that the expression uses.
};

/// Evaluates a C expression for each element of the broadcast operands, as one kernel, on the queue of
/// `out` or else of the first array. Arrays keep their own types inside the expression.
GPUASSAY_API Array elementwise(const std::string& expression, const std::vector<NamedOperand>& operands,
                               const ElementwiseOptions& options = {});

enum class Arithmetic : std::uint8_t { add, subtract, multiply, divide };

/// One operation with NumPy 2's broadcasting and promotion. Integers wrap, and divide as float64.
/// The result is converted to the type of `out`.
GPUASSAY_API Array calculate(Arithmetic operation, const Operand& left, const Operand& right,
                             const std::optional<Array>& out = {});

/// The same for two arrays and a new result. It copies neither, which is much of what a small operation costs.
GPUASSAY_API Array calculate(Arithmetic operation, const Array& left, const Array& right);

/// Negates. Unsigned integers wrap, and bools are refused.
GPUASSAY_API Array operator-(const Array& array);

inline Array operator+(const Array& left, const Array& right) {
  return calculate(Arithmetic::add, left, right);
}
inline Array operator-(const Array& left, const Array& right) {
  return calculate(Arithmetic::subtract, left, right);
}
inline Array operator*(const Array& left, const Array& right) {
  return calculate(Arithmetic::multiply, left, right);
}
inline Array operator/(const Array& left, const Array& right) {
  return calculate(Arithmetic::divide, left, right);
}

inline Array operator+(const Operand& left, const Operand& right) {
  return calculate(Arithmetic::add, left, right);
}
inline Array operator-(const Operand& left, const Operand& right) {
  return calculate(Arithmetic::subtract, left, right);
}
inline Array operator*(const Operand& left, const Operand& right) {
  return calculate(Arithmetic::multiply, left, right);
}
inline Array operator/(const Operand& left, const Operand& right) {
  return calculate(Arithmetic::divide, left, right);
}

}  // namespace gpuassay
