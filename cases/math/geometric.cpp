// OpenCL's geometric functions.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernel_checks/formula.hpp"

namespace gpuassay::kernel_checks {
namespace {

using Vector = std::vector<Real>;

struct Geometric {
  const char* name;
  bool takes_two;
  bool gives_vector;
  Vector (*reference)(const Vector& x, const Vector& y);
  /// In ULPs for a width of n, for float32, float64 and float16: the first figure, and the second times n. A limit
  /// of `products` counts in units of the greatest input's square times the type's epsilon.
  std::array<std::array<Real, 2>, 3> limits;
  bool is_of_products = false;
};

Real dot(const Vector& x, const Vector& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), Real{0});
}

Vector length(const Vector& x, const Vector& /*y*/) {
  return {std::sqrt(dot(x, x))};
}

Vector distance(const Vector& x, const Vector& y) {
  Vector difference(x.size());
  std::ranges::transform(x, y, difference.begin(), std::minus());
  return length(difference, {});
}

Vector normalize(const Vector& x, const Vector& /*y*/) {
  Vector unit = x;
  const bool is_infinite = std::ranges::any_of(x, [](Real part) { return std::isinf(part); });
  for (Real& part : unit) {
    if (is_infinite) part = std::isinf(part) ? std::copysign(1.0L, part) : 0 * part;
  }
  const Real size = length(unit, {})[0];
  for (Real& part : unit) {
    if (size != 0) part /= size;
  }
  return unit;
}

Vector cross(const Vector& x, const Vector& y) {
  Vector product{x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]};
  product.resize(x.size());
  return product;
}

// clang-format off
const auto table = std::to_array<Geometric>({
    {"dot", true, false, [](const Vector& x, const Vector& y) { return Vector{dot(x, y)}; }, {{{-1, 2}, {-1, 2}, {-1, 2}}}, true},
    {"cross", true, true, cross, {{{3, 0}, {3, 0}, {3, 0}}}, true},
    {"length", false, false, length, {{{2.75, 0.5}, {5.5, 1}, {0.25, 0.5}}}},
    {"distance", true, false, distance, {{{2.5, 2}, {5.5, 2}, {0, 2}}}},
    {"normalize", false, true, normalize, {{{2, 1}, {4.5, 1}, {1, 1}}}},
    {"fast_length", false, false, length, {{{8191.5, 1}}}},
    {"fast_distance", true, false, distance, {{{8191.5, 2}}}},
    {"fast_normalize", false, true, normalize, {{{8192, 1}}}}});
// clang-format on

bool is_fast(const Geometric& row) {
  return std::string_view(row.name).starts_with("fast_");
}

std::vector<Expected> expect(const Geometric& row, const Target& target, const Type& type, Workload::Words words) {
  Vector x;
  Real greatest = 0;
  for (const Word word : words) {
    const Real value = x.emplace_back(type.value(word));
    if ((target.may_flush(type) || is_fast(row)) && type.is_denormal(value)) return {};
    if (!std::isfinite(value) && (row.reference != normalize || is_fast(row))) return {};
    greatest = std::max(greatest, std::abs(value));
  }
  const auto width = static_cast<std::ptrdiff_t>(x.size() / (row.takes_two ? 2 : 1));
  const Vector y(x.begin() + width, x.end());
  x.resize(width);
  const Vector results = row.reference(x, y);
  // Only the others must avoid overflow and underflow on the way.
  const Real square = std::pow(row.reference == distance ? results[0] : greatest, 2);
  const Real least = type.smallest_normal() / type.ulp(1);
  if ((row.is_of_products || is_fast(row)) && (square < least || square > 1 / (4 * type.smallest_normal()))) return {};

  const auto [base, for_each] = row.limits[type.bits == 32 ? 0 : type.bits == 64 ? 1 : 2];
  std::vector<Expected> expected;
  for (const Real result : results) {
    const Real unit = row.is_of_products ? square * type.ulp(1.5) : type.ulp(result);
    expected.push_back(near(type, result, (base + for_each * width) * unit, Rounding::nearest,
                            target.may_flush(type) || is_fast(row)));
    expected.back().index = expected.size() - 1;
    expected.back().is_promised = !target.device.embedded_profile;
  }
  return expected;
}

std::vector<Check> make_checks(const Geometric& row, const Form& form, const Target& target, const Type& type,
                               int width) {
  if (width > 4 || (row.reference == cross && width < 3)) return {};
  Formula formula{{{"x", &type, width}},
                  {{"r", &type, row.gives_vector ? width : 1}},
                  std::string(row.name) + (row.takes_two ? "(x, y)" : "(x)"),
                  [&](Workload::Words words) { return expect(row, target, type, words); }};
  if (row.takes_two) formula.inputs.push_back({"y", &type, width});
  return {make_check(formula, form, target)};
}

const bool added = [] {
  for (const Geometric& row : table) {
    for (const Type* type : {&float32, &float64, &float16}) {
      for (const Form* form : {&scalar_form(), &vector_form(), &thorough_form()}) {
        if ((is_fast(row) && type != &float32) || (row.reference == cross && form == &scalar_form())) continue;
        add({std::string("math/") + row.name,
             {{"type", std::string(type->name)}},
             std::string(row.name) + " is within its limit of error, and but for dot, cross and the fast forms it "
                                     "neither overflows nor underflows on the way (OpenCL C, Relative Error as ULPs, "
                                     "and Edge Case Behavior).",
             {},
             "opencl"},
            *form, [&row, form, type](const Target& target, int width) {
              return make_checks(row, *form, target, *type, width);
            });
      }
    }
  }
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
