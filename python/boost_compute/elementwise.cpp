// Operators and math, by compute::transform.

#include <algorithm>
#include <sstream>
#include <string_view>

#include "call.hpp"

namespace server {
namespace {

struct Form {
  std::string_view kinds;
  Function function;
};

struct Operation {
  std::vector<Form> forms;
  bool gives_bools = false;
  bool orders = false;
};

Operation expression(std::string_view kinds, const char* text) {
  return {{{kinds, {"", text}}}};
}

Operation predicate(const char* text, std::string_view kinds = "biuf") {
  return {{{kinds, {"", text}}}, true};
}

// C rounds a negative quotient towards zero, and Python does not, so only unsigned types divide.
const std::map<std::string, Operation> binary_operations{
    {"add", expression("iuf", "a + b")},
    {"subtract", expression("iuf", "a - b")},
    {"multiply", expression("iuf", "a * b")},
    {"divide", expression("f", "a / b")},
    {"floor_divide", expression("u", "a / b")},
    {"modulo", expression("u", "a % b")},
    {"bitwise_and", expression("biu", "a & b")},
    {"bitwise_or", expression("biu", "a | b")},
    {"bitwise_xor", expression("biu", "a ^ b")},
    {"left_shift", expression("iu", "a << b")},
    {"right_shift", expression("iu", "a >> b")},
    {"equal", predicate("a == b")},
    {"not_equal", predicate("a != b")},
    {"less", predicate("a < b")},
    {"less_equal", predicate("a <= b")},
    {"greater", predicate("a > b")},
    {"greater_equal", predicate("a >= b")},
    {"logical_and", predicate("a != 0 && b != 0")},
    {"logical_or", predicate("a != 0 || b != 0")},
    {"maximum", {{{"biu", {"max"}}, {"f", {"fmax"}}}, false, true}},
    {"minimum", {{{"biu", {"min"}}, {"f", {"fmin"}}}, false, true}},
};
const std::map<std::string, Operation> unary_operations{
    {"negate", expression("iuf", "-a")},
    {"positive", expression("iuf", "+a")},
    {"square", expression("iuf", "a * a")},
    {"abs", {{{"iu", {"abs"}}, {"f", {"fabs"}}}}},
    {"invert", {{{"iu", {"", "~a"}}, {"b", {"", "!a"}}}}},
    {"logical_not", predicate("a == 0")},
    {"isnan", predicate("isnan(a)", "f")},
    {"isinf", predicate("isinf(a)", "f")},
    {"isfinite", predicate("isfinite(a)", "f")},
    {"signbit", predicate("signbit(a)", "f")},
};
// Those of boost/compute/functional/math.hpp.
constexpr const char* unary_built_ins =
    "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp exp2 exp10 expm1 fabs "
    "floor lgamma log log2 log10 log1p logb rint round sin sinh sinpi sqrt tan tanh tanpi tgamma trunc";
constexpr const char* binary_built_ins = "atan2 atan2pi copysign fmod hypot nextafter pow";

const Function& function_for(const Operation& operation, const Algorithms& type) {
  const auto takes_it = [&](const Form& form) { return form.kinds.find(type.kind) != std::string_view::npos; };
  const auto form = std::ranges::find_if(operation.forms, takes_it);
  require(form != operation.forms.end(), "another type than " + type.dtype + " for this");
  return form->function;
}

// The operands in their common shape, with the type of the first array.
std::vector<Array> align(const List& operands, Shape shape = {}) {
  const auto first = std::ranges::find_if(operands, &Argument::is<Array>);
  require(first != operands.end(), "an array among the operands");
  for (const Argument& operand : operands) {
    if (operand.is<Array>()) shape = common_shape(shape, operand.as<Array>().shape);
  }
  std::vector<Array> arrays;
  for (const Argument& operand : operands) {
    arrays.push_back(operand.as_array_of(first->as<Array>().type(), shape));
  }
  return arrays;
}

// transform may write to the range that it reads, but not to one that only overlaps it.
bool can_write_directly(const Array& out, const std::vector<Array>& operands) {
  const auto is_clear = [&](const Array& operand) {
    return operand.whole.memory != out.whole.memory || operand.whole.first == out.whole.first || !is_dense(operand);
  };
  return is_dense(out) && &out.type() == &operands[0].type() && out.shape == operands[0].shape &&
         std::ranges::all_of(operands, is_clear);
}

Array apply(const Operation& operation, const List& given, const Argument& out) {
  const std::vector<Array> operands = align(given);
  const Algorithms& type = operands[0].type();
  const Function& function = function_for(operation, type);
  if (operation.orders) std::ranges::for_each(operands, require_no_nan);
  const bool is_direct = out.is_given() && !operation.gives_bools && can_write_directly(out.as<Array>(), operands);
  Array result = is_direct ? out.as<Array>() : make_array(type, operands[0].shape);
  if (operands.size() == 1) {
    type.transform(dense(operands[0]), result.whole, function);
  } else {
    type.transform(dense(operands[0]), dense(operands[1]), result.whole, function);
  }
  if (operation.gives_bools) result = converted(result, type_named("bool"));
  if (!out.is_given()) return result;
  if (!is_direct) assign(out.as<Array>(), result);
  return out.as<Array>();
}

Array where(Call& call) {
  const auto& mask = call["m"].as<Array>();
  require(mask.type().kind == 'b', "a mask of bools");
  const std::vector<Array> choices = align({call["a"], call["b"]}, mask.shape);
  Array result = copy_of(choices[1]);
  result.type().scatter_if(dense(choices[0]), dense(broadcast(mask, result.shape)), result.whole);
  return result;
}

Array clip(Call& call) {
  const Array raised = apply(binary_operations.at("maximum"), {call["a"], call["low"]}, {});
  return apply(binary_operations.at("minimum"), {{raised}, call["high"]}, {});
}

void add(Offers& offers, std::map<std::string, Operation> operations, const char* built_ins, bool is_binary) {
  std::istringstream names(built_ins);
  for (std::string name; names >> name;) {
    operations[name] = {{{"f", {name}}}};
  }
  for (const auto& [name, operation] : operations) {
    const auto run = [operation, is_binary](Call& call) {
      return apply(operation, is_binary ? List{call["a"], call["b"]} : List{call["a"]}, call["out"]);
    };
    offers[name] = is_binary ? Offer{{"a", "b", "out"}, run} : Offer{{"a", "out"}, run};
  }
}

}  // namespace

void require_no_nan(const Array& array) {
  if (array.type().kind != 'f') return;
  require(!any_of(apply(unary_operations.at("isnan"), {{array}}, {}).whole), "elements that are ordered, and no NaN");
}

void add_elementwise(Offers& offers) {
  add(offers, unary_operations, unary_built_ins, false);
  add(offers, binary_operations, binary_built_ins, true);
  offers["where"] = {{"m", "a", "b"}, where};
  offers["clip"] = {{"a", "low", "high"}, clip};
}

}  // namespace server
