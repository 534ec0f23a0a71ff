// Those of the manual's "Floating-Point Instructions" whose results are exact. Each names its rounding, so that the
// assembler may not fuse it with another.

#include <algorithm>
#include <cmath>

#include "ptx/forms.hpp"

namespace gpuassay::ptx {
namespace {

struct Operation {
  const char* stem;
  std::size_t sources;
  Real (*compute)(Real a, Real b, Real c);
};

constexpr std::array<Operation, 4> operations{{{"add", 2, [](Real a, Real b, Real /*c*/) { return a + b; }},
                                               {"sub", 2, [](Real a, Real b, Real /*c*/) { return a - b; }},
                                               {"mul", 2, [](Real a, Real b, Real /*c*/) { return a * b; }},
                                               {"fma", 3, [](Real a, Real b, Real c) { return std::fma(a, b, c); }}}};

Form& add(Table& table, const std::string& stem, const std::string& modifiers, const Type& type, std::size_t sources,
          std::function<Out(const In&)> compute) {
  Form& form = table.add(stem + modifiers, type, sources, std::move(compute));
  form.word = stem + (modifiers.ends_with(".sat") ? ".sat." : ".") + suffix_of(type);
  form.architecture = type == float16 ? 80 : 50;
  return form;
}

// The manual does not say whether the range from 0 to 1 has a negative zero.
Out saturate(const Type& type, Real value, Rounding rounding) {
  if (std::isnan(value)) return 0;
  if (type.word(value, rounding) == type.sign_bit()) return Promise::unspecified;
  return float_result(type, std::clamp<Real>(value, 0, 1), rounding);
}

void add_rounded(Table& table, const Type& type, const Operation& operation, Rounding rounding) {
  const auto exact = [&type, &operation, rounding](const In& x) {
    return rounded_to_odd(operation.compute, type.value(x.a), type.value(x.b), type.value(x.c), rounding);
  };
  const std::string modifier = "." + suffix_of(rounding);
  add(table, operation.stem, modifier, type, operation.sources,
      [&type, exact, rounding](const In& x) { return float_result(type, exact(x), rounding); });
  if (type == float64) return;
  add(table, operation.stem, modifier + ".sat", type, operation.sources,
      [&type, exact, rounding](const In& x) { return saturate(type, exact(x), rounding); });
}

// A NaN gives way to a number, and a negative zero is less than a positive one.
Out choose(const Type& type, const In& x, bool wants_least) {
  const Real a = type.value(x.a);
  const Real b = type.value(x.b);
  if (std::isnan(a) || std::isnan(b)) return float_result(type, std::isnan(a) ? b : a);
  const bool is_less = a < b || (a == b && std::signbit(a));
  return is_less == wants_least ? x.a : x.b;
}

}  // namespace

void add_float_forms(Table& table) {
  for (const Type* type : {&float32, &float64, &float16}) {
    for (const Operation& operation : operations) {
      for (const Rounding rounding : roundings) {
        if (type != &float16 || rounding == Rounding::nearest) add_rounded(table, *type, operation, rounding);
      }
    }
    add(table, "neg", "", *type, 1, [type](const In& x) { return float_result(*type, -type->value(x.a)); });
    add(table, "abs", "", *type, 1, [type](const In& x) { return float_result(*type, std::fabs(type->value(x.a))); });
    add(table, "min", "", *type, 2, [type](const In& x) { return choose(*type, x, true); });
    add(table, "max", "", *type, 2, [type](const In& x) { return choose(*type, x, false); });
  }
}

}  // namespace gpuassay::ptx
