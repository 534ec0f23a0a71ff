// NumPy's arithmetic, as elementwise expressions.

#include <fmt/core.h>

#include <array>

#include "array_access.hpp"
#include "context_state.hpp"
#include "elementwise_kernel.hpp"
#include "evaluate.hpp"
#include "gpuassay/error.hpp"
#include "promotion.hpp"

namespace gpuassay {
namespace {

using Kind = Dtype::Kind;

int kind_rank(const Dtype& dtype) {
  if (dtype.kind() == Kind::boolean) return 0;
  return dtype.is_integer() ? 1 : 2;
}

// Integers are worked on as unsigned ones of at least 32 bits, which wrap where signed ones are undefined.
std::string working_cast(const Dtype& dtype) {
  if (dtype.kind() == Kind::floating) return dtype.size() == 8 ? "(double)" : "(float)";
  return dtype.size() == 8 ? "(ulong)" : "(uint)";
}

char symbol_of(Arithmetic operation) {
  return "+-*/"[static_cast<int>(operation)];
}

std::string expression_of(char symbol, const Dtype& dtype) {
  return fmt::format("{0}a {1} {0}b", working_cast(dtype), symbol);
}

// Gives `expression` the value that it has once stored as `dtype`.
std::string narrowed(const std::string& expression, const Dtype& dtype) {
  if (dtype.kind() == Kind::boolean) return "(" + expression + ") != 0";
  if (detail::is_float16(dtype)) return "ga_from_half(ga_to_half(" + expression + "))";
  return "(" + dtype.device_name() + ")(" + expression + ")";
}

void require_number(const Dtype& dtype, bool subtracts) {
  if (dtype.kind() == Kind::structure) {
    throw ArgumentError(fmt::format("struct {} has no arithmetic; write an elementwise expression", dtype.name()));
  }
  if (subtracts && dtype.kind() == Kind::boolean) {
    throw ArgumentError("bools cannot be subtracted or negated; convert them first with astype");
  }
}

// As in NumPy, a result may be stored in a narrower type of its kind or in a higher kind, but not in a lower.
void require_storable(const Dtype& result, const Array& out) {
  if (out.dtype().kind() != Kind::structure && kind_rank(out.dtype()) >= kind_rank(result)) return;
  throw ArgumentError(fmt::format("a {} result cannot be stored in a {}", result.name(), out.describe()));
}

}  // namespace

Dtype detail::common_dtype(std::span<const Operand* const> operands) {
  std::optional<Dtype> strong;
  int weak_rank = 0;
  for (const Operand* operand : operands) {
    const auto* scalar = std::get_if<Scalar>(operand);
    if (scalar != nullptr && scalar->is_weak()) {
      weak_rank = std::max(weak_rank, kind_rank(scalar->dtype()));
      continue;
    }
    const Dtype& dtype = scalar != nullptr ? scalar->dtype() : std::get<Array>(*operand).dtype();
    strong = strong ? promote(*strong, dtype) : dtype;
  }
  if (strong && kind_rank(*strong) >= weak_rank) return *strong;
  if (weak_rank == 0) return Dtype::of<bool>();
  return weak_rank == 1 ? Dtype::of<std::int64_t>() : Dtype::of<double>();
}

Array calculate(Arithmetic operation, const Operand& left, const Operand& right, const std::optional<Array>& out) {
  Dtype dtype = detail::common_dtype(std::array{&left, &right});
  require_number(dtype, operation == Arithmetic::subtract);
  if (operation == Arithmetic::divide && dtype.kind() != Kind::floating) dtype = Dtype::of<double>();
  if (out) {
    require_storable(dtype, *out);
    detail::require_dtype_support(out->queue().device_info(), dtype);
  }

  std::array<std::optional<Operand>, 2> converted;
  const auto typed = [&](const Operand& operand, std::optional<Operand>& room) {
    const auto* scalar = std::get_if<Scalar>(&operand);
    return scalar != nullptr ? &room.emplace(scalar->as(dtype)) : &operand;
  };
  const std::array<detail::OperandView, 2> operands{
      {{"a", typed(left, converted[0])}, {"b", typed(right, converted[1])}}};
  std::string expression = expression_of(symbol_of(operation), dtype);
  if (out && out->dtype() != dtype) expression = narrowed(expression, dtype);
  return detail::evaluate(expression, operands, out, dtype);
}

Array calculate(Arithmetic operation, const Array& left, const Array& right) {
  const Dtype& dtype = left.dtype();
  const bool keeps_type = dtype.kind() == Kind::floating || (dtype.is_integer() && operation != Arithmetic::divide);
  if (!keeps_type || !detail::are_alike_and_dense(left, right)) return calculate(operation, left, right, std::nullopt);
  return detail::evaluate_dense(symbol_of(operation), expression_of, left, right);
}

Array operator-(const Array& array) {
  require_number(array.dtype(), true);
  return elementwise("-" + working_cast(array.dtype()) + "a", {{"a", array}});
}

}  // namespace gpuassay
