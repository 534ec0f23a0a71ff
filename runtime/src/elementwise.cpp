#include "gpuassay/elementwise.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <forward_list>

#include "array_access.hpp"
#include "context_state.hpp"
#include "elementwise_kernel.hpp"
#include "evaluate.hpp"
#include "identifier.hpp"
#include "promotion.hpp"
#include "strides.hpp"

namespace gpuassay {
namespace {

using Kind = Dtype::Kind;
using Operands = std::span<const detail::OperandView>;

void require_distinct_names(const std::vector<NamedOperand>& operands) {
  for (auto operand = operands.begin(); operand != operands.end(); ++operand) {
    detail::require_identifier(operand->name, "an operand");
    if (std::any_of(operands.begin(), operand, [&](const auto& other) { return other.name == operand->name; })) {
      throw ArgumentError(fmt::format("two operands are named {}", operand->name));
    }
  }
}

Dtype promoted(Operands operands) {
  std::vector<const Operand*> values;
  values.reserve(operands.size());
  for (const auto& operand : operands) {
    values.push_back(operand.value);
  }
  return detail::common_dtype(values);
}

// A weak scalar takes the type that it would have beside the arrays of numbers, or with none, beside the result.
Scalar typed(const Scalar& scalar, Operands operands, const Array& out) {
  if (!scalar.is_weak()) return scalar;
  const Operand self = scalar;
  const Operand result = out;
  std::vector<const Operand*> peers{&self};
  const auto add = [&](const Operand& operand) {
    const auto* array = std::get_if<Array>(&operand);
    if (array != nullptr && array->dtype().kind() != Kind::structure) peers.push_back(&operand);
  };
  for (const auto& operand : operands) {
    add(*operand.value);
  }
  if (peers.size() == 1) add(result);
  return scalar.as(detail::common_dtype(peers));
}

// A new result is in Fortran order if its full-sized operands are, as in NumPy.
Array allocate_result(Operands operands, const std::optional<Dtype>& chosen) {
  const Array* first = nullptr;
  Shape shape;
  bool fortran = true;
  bool c = true;
  for (const auto& operand : operands) {
    const auto* array = std::get_if<Array>(operand.value);
    if (array == nullptr) continue;
    if (first == nullptr) first = array;
    if (shape != array->shape()) shape = detail::broadcast(shape, array->shape());
    fortran = fortran && array->layout().is_contiguous(Order::fortran);
    c = c && array->layout().is_contiguous();
  }
  if (first == nullptr) throw ArgumentError("an elementwise expression needs an array operand, or `out`");
  Dtype dtype = chosen ? *chosen : promoted(operands);
  return detail::allocate_array(first->queue(),
                                Layout(std::move(dtype), std::move(shape), fortran && !c ? Order::fortran : Order::c));
}

}  // namespace

Array detail::evaluate(std::string_view expression, Operands operands, const std::optional<Array>& out,
                       const std::optional<Dtype>& dtype, std::string_view preamble) {
  Array result = out ? *out : allocate_result(operands, dtype);
  const DeviceInfo& device = result.queue().device_info();
  require_writable(result, "the output");
  require_dtype_support(device, result.dtype());

  Evaluation evaluation{expression, preamble, result};
  evaluation.arrays.reserve(operands.size());
  std::forward_list<Scalar> numbers;
  std::forward_list<Array> views;
  for (const auto& [name, value] : operands) {
    if (const auto* scalar = std::get_if<Scalar>(value)) {
      evaluation.scalars.push_back({name, numbers.emplace_front(typed(*scalar, operands, result))});
      require_dtype_support(device, numbers.front().dtype());
      continue;
    }
    const auto& array = std::get<Array>(*value);
    require_same_context(result.queue(), array.queue(), "an operand");
    require_dtype_support(device, array.dtype());
    const Array* spread = &array;
    if (array.shape() != result.shape()) spread = &views.emplace_front(array.broadcast_to(result.shape()));
    if (out && may_overlap(*spread, result) && !coincide(*spread, result)) {
      spread = &views.emplace_front(temporary_copy(result.queue(), array).broadcast_to(result.shape()));
    }
    evaluation.arrays.push_back({name, *spread});
  }
  launch(evaluation);
  return result;
}

Array elementwise(const std::string& expression, const std::vector<NamedOperand>& operands,
                  const ElementwiseOptions& options) {
  require_distinct_names(operands);
  detail::require_one_result_type(options.out, options.dtype);
  std::vector<detail::OperandView> views;
  views.reserve(operands.size());
  for (const auto& [name, value] : operands) {
    views.push_back({name, &value});
  }
  return detail::evaluate(expression, views, options.out, options.dtype, options.preamble);
}

}  // namespace gpuassay
