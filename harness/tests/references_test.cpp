// Holds the references of the math cases to MPFR.

#include <gtest/gtest.h>
#include <mpreal.h>

#include <limits>
#include <map>
#include <set>

#include "kernel_checks/samples.hpp"
#include "math/real_function.hpp"

namespace gpuassay::kernel_checks {
namespace {

using mpfr::mpreal;

template <class Function, class... Arguments>
mpreal call(Function function, const Arguments&... arguments) {
  mpreal result;
  function(result.mpfr_ptr(), arguments..., MPFR_RNDN);
  return result;
}

mpreal root_pi() {
  return sqrt(mpfr::const_pi());
}

// MPFR has no inverse of erfc. One step of Newton's method from our value doubles its right digits.
mpreal inverse_erfc(const mpreal& y, const mpreal& ours) {
  return isfinite(ours) ? ours + (erfc(ours) - y) * exp(ours * ours) * root_pi() / 2 : ours;
}

mpreal bessel_i(int order, const mpreal& x) {
  if (!(abs(x) < 1000)) return (order == 0 ? abs(x) : x) * INFINITY;
  mpreal term = pow(x / 2, order);
  mpreal sum = term;
  for (int k = 1; k < 2 * abs(x) + 30; ++k) {
    term *= x * x / (4 * k * (k + order));
    sum += term;
  }
  return sum;
}

mpreal scaled_erfc(const mpreal& x) {
  return x > 1e4 ? (1 - (1 - 1.5 / (x * x)) / (2 * x * x)) / (x * root_pi()) : exp(x * x) * erfc(x);
}

using Truth = mpreal (*)(const mpreal& x, const mpreal& y, const mpreal& z, const mpreal& ours);

// clang-format off
#define IS(...) +[]([[maybe_unused]] const mpreal& x, [[maybe_unused]] const mpreal& y, \
    [[maybe_unused]] const mpreal& z, [[maybe_unused]] const mpreal& ours) -> mpreal { return __VA_ARGS__; }
#define OF_X(name) {#name, IS(call(mpfr_##name, x.mpfr_srcptr()))}
#define OF_XY(name) {#name, IS(call(mpfr_##name, x.mpfr_srcptr(), y.mpfr_srcptr()))}

const std::map<std::string, Truth>& truths() {
  static const std::map<std::string, Truth> all{
      OF_X(acos), OF_X(acosh), OF_X(acospi), OF_X(asin), OF_X(asinh), OF_X(asinpi), OF_X(atan), OF_X(atanh),
      OF_X(atanpi), OF_X(cbrt), OF_X(cos), OF_X(cosh), OF_X(cospi), OF_X(erf), OF_X(erfc), OF_X(exp), OF_X(exp2),
      OF_X(exp10), OF_X(expm1), OF_X(j0), OF_X(j1), OF_X(log), OF_X(log2), OF_X(log10), OF_X(log1p), OF_X(sin),
      OF_X(sinh), OF_X(sinpi), OF_X(sqrt), OF_X(tan), OF_X(tanh), OF_X(tanpi), OF_X(y0), OF_X(y1), OF_XY(atan2),
      OF_XY(atan2pi), OF_XY(fmod), OF_XY(hypot), OF_XY(pow), OF_XY(remainder),
      {"add", IS(x + y)},
      {"subtract", IS(x - y)},
      {"multiply", IS(x * y)},
      {"divide", IS(x / y)},
      {"reciprocal", IS(1 / x)},
      {"fma", IS(fma(x, y, z))},
      {"cyl_bessel_i0", IS(bessel_i(0, x))},
      {"cyl_bessel_i1", IS(bessel_i(1, x))},
      {"degrees", IS(x * 180 / mpfr::const_pi())},
      {"radians", IS(x * mpfr::const_pi() / 180)},
      {"erfcinv", IS(inverse_erfc(x, ours))},
      {"erfinv", IS(isregular(ours) ? ours - (erf(ours) - x) * exp(ours * ours) * root_pi() / 2 : ours)},
      {"erfcx", IS(scaled_erfc(x))},
      {"normcdf", IS(erfc(-x / sqrt(mpreal(2))) / 2)},
      {"normcdfinv", IS(-sqrt(mpreal(2)) * inverse_erfc(2 * x, -ours / sqrt(mpreal(2))))},
      {"jn", IS(besseljn(3, x))},
      {"yn", IS(besselyn(3, x))},
      {"lgamma", IS(lgamma(x))},
      {"tgamma", IS(call(mpfr_gamma, x.mpfr_srcptr()))},
      {"pown", IS(pow(x, y))},
      // For a NaN exponent MPFR 4.2.0 gives powr(1, y) as 1, and OpenCL C as NaN.
      {"powr", IS(isnan(y) ? y : call(mpfr_powr, x.mpfr_srcptr(), y.mpfr_srcptr()))},
      {"rootn", IS(call(mpfr_rootn_si, x.mpfr_srcptr(), y.toLong()))},
      {"rsqrt", IS(1 / sqrt(x))},
      {"rcbrt", IS(1 / cbrt(x))},
      {"rhypot", IS(1 / hypot(x, y))},
      {"norm3d", IS(hypot(hypot(x, y), z))},
      {"norm4d", IS(hypot(hypot(x, y), hypot(z, y)))},
      {"rnorm3d", IS(1 / hypot(hypot(x, y), z))},
      {"rnorm4d", IS(1 / hypot(hypot(x, y), hypot(z, y)))}};
  return all;
}
// clang-format on

bool agrees(const Want& want, const mpreal& truth) {
  // Outside the range of float64, only the sign matters.
  const Real nearest = truth.toLDouble();
  if (std::isnan(nearest)) return std::isnan(want.value);
  if (std::abs(nearest) > 0x1p1024L)
    return want.value * std::copysign(1.0L, nearest) > std::numeric_limits<double>::max();
  if (iszero(truth)) return want.value == 0 && (want.other || std::signbit(want.value) == signbit(truth));
  return abs(truth - want.value) <= reference_error * std::max(float64.ulp(nearest), want.absolute);
}

void compare(const RealFunction& row, const Type& type, Truth truth) {
  std::vector<const Type*> types;
  for (const char letter : row.arguments) {
    types.push_back(letter == 'n' ? &int32 : &type);
  }
  Inputs inputs(0, row.name);
  Sampler sampler(types, 0, inputs);
  int compared = 0;
  for (int sample = 0; sample < 1000; ++sample) {
    std::array<Real, 3> at{};
    std::ranges::transform(sampler.next(), types, at.begin(),
                           [](Word word, const Type* of) { return of->value(word); });
    const Want want = row.reference({at[0], at[1], at[2], type, false, false, Rounding::nearest});
    if (!want.is_defined) continue;
    ++compared;
    const mpreal right = truth(at[0], at[1], at[2], want.value);
    ASSERT_TRUE(agrees(want, right)) << std::hexfloat << row.name << " of " << at[0] << ", " << at[1] << ", " << at[2]
                                     << " is " << right.toLDouble() << ", not " << want.value;
  }
  EXPECT_GT(compared, 100) << row.name;
}

TEST(References, AgreeWithMpfr) {
  mpreal::set_default_prec(192);
  for (const auto& [name, truth] : truths()) {
    const auto row = std::ranges::find(real_functions(), name, &RealFunction::name);
    ASSERT_NE(row, real_functions().end()) << name;
    compare(*row, float32, truth);
    compare(*row, float64, truth);
  }
}

TEST(References, AreAllTestedThatCanBeInexactInFloat64) {
  // These call the references of sin, cos, sinpi and cospi, or of the operators.
  const std::set<std::string> borrowers{"sincos", "sincospi", "identities"};
  for (const RealFunction& row : real_functions()) {
    if (std::max(row.opencl.float64, row.cuda.float64) <= 0) continue;
    EXPECT_TRUE(truths().contains(row.name) || borrowers.contains(row.name)) << row.name;
  }
}

TEST(Table, HasTheLimitsOfHalvesThatAreNotWhole) {
  for (const auto& [name, ulps] : {std::pair("sqrt", 1.5), {"tan", 2.5}}) {
    EXPECT_EQ(std::ranges::find(real_functions(), name, &RealFunction::name)->opencl.float16, ulps) << name;
  }
}

TEST(Table, AsksForACardThatComputesInHalves) {
  const auto asks = [](const RealFunction& row, const char* api, const Type& type) {
    Target target;
    target.device.api = api;
    return std::ranges::count(row.features_for(target, type), "sm_53") > 0;
  };
  for (const RealFunction& row : real_functions()) {
    EXPECT_TRUE(asks(row, "cuda", float16)) << row.name;
    EXPECT_FALSE(asks(row, "cuda", float32) || asks(row, "opencl", float16)) << row.name;
  }
}

}  // namespace
}  // namespace gpuassay::kernel_checks
