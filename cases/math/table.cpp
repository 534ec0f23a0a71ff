// Every function of floats, with its limits. OpenCL's are from the tables in "Relative Error as ULPs" of the OpenCL C
// specification, and CUDA's from the appendix on mathematical functions in its programming guide.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "math/real_function.hpp"
#include "math/references.hpp"

namespace gpuassay::kernel_checks {
namespace {

using namespace reference;
using std::abs, std::isfinite, std::isinf, std::isnan;

constexpr Real pi = std::numbers::pi_v<Real>;
constexpr double no = Limits::absent;
constexpr double any = Limits::unbounded;
constexpr Limits exact{0, 0, 0};
constexpr Limits exact_cuda{0, 0};
constexpr Limits half_precision{8192};
constexpr Limits native{Limits::undefined};
// Correctly rounded as far as NVIDIA has seen.
constexpr Limits cuda_half{no, no, 0.001};
constexpr Limits exact_half{no, no, 0};

#define R GPUASSAY_REFERENCE
// One IEEE operation.
#define IEEE(operation)                                                                                             \
  R(rounded_to_odd(                                                                                                 \
      []([[maybe_unused]] Real x, [[maybe_unused]] Real y, [[maybe_unused]] Real z) { return operation; }, x, y, z, \
      rounding))

constexpr auto add = IEEE(x + y);
constexpr auto subtract = IEEE(x - y);
constexpr auto multiply = IEEE(x * y);
constexpr auto divide = IEEE(x / y);
constexpr auto reciprocal = IEEE(1 / x);
constexpr auto root = IEEE(sqrtl(x));
constexpr auto fused = IEEE(fmal(x, y, z));

Want unfused(const Call& call) {
  const Real product = multiply(call).value;
  return add({call.t.rounded(product), call.z, 0, call.t, call.cuda, call.flushes, call.rounding})
      .only_if(!call.flushes || !call.t.is_denormal(product));
}

Want fused_or_not(const Call& call) {
  return unfused(call).or_else(fused(call).value);
}

Want fraction(const Call& call) {
  if (call.x == 0 || isinf(call.x)) return std::copysign(0.0L, call.x);
  const Real rest = subtract({call.x, floorl(call.x), 0, call.t, call.cuda, call.flushes, call.rounding}).value;
  return Want(std::min(rest, 1 - call.t.ulp(1))).or_any_zero();
}

Want smoothstep(const Call& call) {
  const Real part = std::clamp((call.z - call.x) / (call.y - call.x), 0.0L, 1.0L);
  const bool is_tame = call.y - call.x > 0x1p-8 && abs(call.x) < 100 && abs(call.y) < 100 && abs(call.z) < 100;
  return Want(part * part * (3 - 2 * part)).give_or_take(1e-5).only_if(is_tame);
}

Want significand(const Call& call) {
  int exponent = 0;
  return frexpl(call.x, &exponent);
}

Real larger(Real x, Real y) {
  return abs(x) > abs(y) ? x : abs(y) > abs(x) ? y : fmaxl(x, y);
}

// Not promised to be exact at zero.
Want loosely(Real value) {
  return Want(value).give_or_take(0x1p-2000L);
}

// CUDA's guide has only an absolute error for these far out. Near a root no float can have its relative one.
Want bessel(const Call& call, Real value) {
  return Want(value).give_or_take(call.t.bits == 32 ? 2.2e-6 : 5e-12).only_if(abs(call.x) < 1000 && abs(value) < 2);
}

// Where the fast functions' errors are given.
bool is_tame(Real x) {
  return abs(x) > 0x1p-60 && abs(x) < 0x1p60;
}
Want fast_circular(const Call& call, Real value, Real bits) {
  return Want(value).give_or_take(exp2l(-bits)).only_if(abs(call.x) <= pi);
}
Want fast_logarithm(const Call& call, Real value, Real bits) {
  return Want(value)
      .give_or_take(call.x >= 0.5 && call.x <= 2 ? exp2l(-bits) : 0)
      .only_if(call.x > 0 && is_tame(call.x));
}
Want fast_exponential(const Call& call, Real value, Real ulps) {
  return Want(value).give_or_take(ulps * call.t.ulp(value)).only_if(is_tame(value));
}

// clang-format off
std::vector<RealFunction> operators() {
  return {
      {"add", "xy", exact, exact, add, "x + y"},
      {"subtract", "xy", exact, exact, subtract, "x - y"},
      {"multiply", "xy", exact, exact, multiply, "x * y"},
      {"divide", "xy", {2.5, 0, 1}, exact, divide, "x / y"},
      {"reciprocal", "x", {2.5, 0, 1}, exact_cuda, reciprocal, "($t)1 / x"},
      {"negate", "x", exact, exact, R(-x), "-x"},
      {"multiply_add", "xyz", {0, 0}, exact_cuda, fused_or_not, "x * y + z"},
      {"unfused", "xyz", {0, 0}, {}, unfused, "{\n#pragma OPENCL FP_CONTRACT OFF\nr = x * y + z;\n}"},
      {"unfused", "xyz", {}, exact_cuda, unfused, "x * y + z", {}, "--fmad=false"},
      {"less", "xy", {0, 0}, exact, R(x < y), "x < y", Gives::truth},
      {"not_less_equal", "xy", {0, 0}, exact, R(!(x <= y)), "!(x <= y)", Gives::truth},
      {"not_equal", "xy", {0, 0}, exact_cuda, R(x != y), "x != y", Gives::truth},
      // A compiler may not simplify these, for the sake of zeros, infinities, NaNs and rounding.
      {"identities", "x", {0, 0}, exact_cuda, R(x + 0), "x + ($t)0"},
      {"identities", "x", {0, 0}, exact_cuda, R(x * 0), "x * ($t)0"},
      {"identities", "x", {0, 0}, exact_cuda, R(0 - x), "($t)0 - x"},
      {"identities", "x", {2.5, 0}, exact_cuda, IEEE(x / 3), "x / ($t)3"},
      {"identities", "xy", {0, 0}, exact_cuda,
       R(subtract({t.rounded(add(call).value), x, 0, t, cuda, flushes, rounding}).only_if(!flushes || (is_tame(x) && is_tame(y)))), "(x + y) - x"}};
}

std::vector<RealFunction> library() {
  return {
      {"acos", "x", {4, 4, 2}, {2, 2}, R(acosl(x))},
      {"acosh", "x", {4, 4, 2}, {4, 3}, R(acoshl(x))},
      {"acospi", "x", {5, 5, 2}, {}, R(acosl(x) / pi)},
      {"asin", "x", {4, 4, 2}, {2, 2}, R(asinl(x))},
      {"asinh", "x", {4, 4, 2}, {3, 3}, R(asinhl(x))},
      {"asinpi", "x", {5, 5, 2}, {}, R(asinl(x) / pi)},
      {"atan", "x", {5, 5, 2}, {2, 2}, R(atanl(x))},
      {"atan2", "xy", {6, 6, 2}, {3, 2}, R(atan2l(x, y))},
      {"atan2pi", "xy", {6, 6, 2}, {}, R(atan2l(x, y) / pi)},
      {"atanh", "x", {5, 5, 2}, {3, 2}, R(atanhl(x))},
      {"atanpi", "x", {5, 5, 2}, {}, R(atanl(x) / pi)},
      {"cbrt", "x", {2, 2, 2}, {1, 1}, R(cbrtl(x))},
      {"cos", "x", {4, 4, 2}, {2, 2}, R(cosl(x))},
      {"cosh", "x", {4, 4, 2}, {2, 1}, R(coshl(x))},
      {"cospi", "x", {4, 4, 2}, {1, 2}, R(cospi(x))},
      {"erf", "x", {16, 16, 4}, {2, 2}, R(erfl(x))},
      {"erfc", "x", {16, 16, 4}, {4, 5}, R(x == 0 ? loosely(1) : erfcl(x))},
      {"exp", "x", {3, 3, 2}, {2, 1}, R(expl(x))},
      {"exp2", "x", {3, 3, 2}, {2, 1}, R(exp2l(x))},
      {"exp10", "x", {3, 3, 2}, {2, 1}, R(exp10l(x))},
      {"expm1", "x", {3, 3, 2}, {1, 1}, R(expm1l(x))},
      {"fma", "xyz", exact, exact_cuda, fused},
      {"hypot", "xy", {4, 4, 2}, {3, 2}, R(hypotl(x, y))},
      {"lgamma", "x", {any, any, any}, {6, 4}, R(Want(lgammal(x)).only_if(!cuda || x < -23.0001 || x > -2.2637))},
      {"lgamma_r", "x", {any, any, any}, {}, R(lgammal(x)), "$I s; r = lgamma_r(x, &s);"},
      {"lgamma_r", "x", exact, {}, R(Want(x > 0 || fmodl(floorl(x), 2) == 0 ? 1 : -1).only_if(isfinite(x) && (x > 0 || x != floorl(x)))),
       "lgamma_r(x, &r);", Gives::integer},
      {"log", "x", {3, 3, 2}, {1, 1}, R(logl(x))},
      {"log2", "x", {3, 3, 2}, {1, 1}, R(log2l(x))},
      {"log10", "x", {3, 3, 2}, {2, 1}, R(log10l(x))},
      {"log1p", "x", {2, 2, 2}, {1, 1}, R(log1pl(x))},
      // OpenCL 1.2 allows it any value.
      {"mad", "xyz", {0}, {}, fused_or_not, "", {}, "", raw::opencl_c_2},
      {"mad", "xyz", {Limits::undefined, Limits::undefined, Limits::undefined}, {}, fused_or_not},
      {"pow", "xy", {16, 16, 4}, {4, 2}, R(powl(x, y))},
      {"pown", "xn", {16, 16, 4}, {}, R(powl(x, y))},
      {"powr", "xy", {16, 16, 4}, {}, R(powr(x, y))},
      {"rootn", "xn", {16, 16, 4}, {}, R(rootn(x, y))},
      {"rsqrt", "x", {2, 2, 1}, {2, 1}, R(1 / sqrtl(x))},
      {"sin", "x", {4, 4, 2}, {2, 2}, R(sinl(x))},
      {"sincos", "x", {4, 4, 2}, {}, R(sinl(x)), "$T c; r = sincos(x, &c);"},
      {"sincos", "x", {4, 4, 2}, {}, R(cosl(x)), "sincos(x, &r);"},
      {"sincos", "x", {}, {2, 2}, R(sinl(x)), "$T c; sincos$f(x, &r, &c);"},
      {"sincos", "x", {}, {2, 2}, R(cosl(x)), "$T s; sincos$f(x, &s, &r);"},
      {"sinh", "x", {4, 4, 2}, {3, 2}, R(sinhl(x))},
      {"sinpi", "x", {4, 4, 2}, {1, 2}, R(sinpi(x))},
      {"sqrt", "x", {3, 0, 1.5}, exact_cuda, root},
      {"tan", "x", {5, 5, 2.5}, {4, 2}, R(tanl(x))},
      {"tanh", "x", {5, 5, 2}, {2, 1}, R(tanhl(x))},
      {"tanpi", "x", {6, 6, 2}, {}, R(tanpi(x))},
      {"tgamma", "x", {16, 16, 4}, {5, 10}, R(tgammal(x))}};
}

std::vector<RealFunction> exact_functions() {
  return {
      {"ceil", "x", exact, exact_cuda, R(ceill(x))},
      {"copysign", "xy", exact, exact_cuda, R(Want(copysignl(x, y)).only_if(!isnan(y)))},
      {"fabs", "x", exact, exact_cuda, R(abs(x))},
      {"fdim", "xy", exact, exact_cuda, R(x <= y ? 0 : subtract(call))},
      {"floor", "x", exact, exact_cuda, R(floorl(x))},
      {"fmax", "xy", exact, exact_cuda, R(Want(fmaxl(x, y)).or_any_zero())},
      {"fmin", "xy", exact, exact_cuda, R(Want(fminl(x, y)).or_any_zero())},
      {"fmod", "xy", exact, exact_cuda, R(fmodl(x, y))},
      {"fract", "x", exact, {}, fraction, "$T whole; r = fract(x, &whole);"},
      {"fract", "x", exact, {}, R(floorl(x)), "fract(x, &r);"},
      {"frexp", "x", exact, exact_cuda, significand, "$I e; r = frexp$f(x, &e);"},
      {"frexp", "x", exact, exact_cuda, R(Want(x == 0 || !isfinite(x) ? 0 : logbl(x) + 1).only_if(!cuda || isfinite(x))), "frexp$f(x, &r);", Gives::integer},
      {"ilogb", "x", exact, exact_cuda, R(Want(ilogbl(x)).only_if(x != 0 && !isnan(x))), "", Gives::integer},
      {"ldexp", "xn", exact, exact_cuda, R(ldexpl(x, std::clamp(y, -4000.0L, 4000.0L)))},
      {"logb", "x", exact, exact_cuda, R(logbl(x))},
      {"maxmag", "xy", exact, {}, R(Want(larger(x, y)).or_any_zero())},
      {"minmag", "xy", exact, {}, R(Want(abs(x) < abs(y) ? x : abs(y) < abs(x) ? y : fminl(x, y)).or_any_zero())},
      {"modf", "x", exact, exact_cuda, R(copysignl(isinf(x) ? 0 : x - truncl(x), x)), "$T whole; r = modf$f(x, &whole);"},
      {"modf", "x", exact, exact_cuda, R(truncl(x)), "modf$f(x, &r);"},
      {"nan", "u", exact, {}, R(NAN)},
      {"nextafter", "xy", exact, exact_cuda, R(Want(reference::nextafter(t, x, y)).only_if(!flushes || abs(x) > t.smallest_normal()))},
      {"remainder", "xy", exact, exact_cuda, R(remainderl(x, y))},
      {"remquo", "xy", exact, exact_cuda, R(remainderl(x, y)), "$I q; r = remquo$f(x, y, &q);"},
      {"remquo", "xy", exact, {}, R(quotient(x, y, 7)), "remquo(x, y, &r); r %= 128;", Gives::integer},
      {"remquo", "xy", {}, exact_cuda, R(Want(quotient(x, y, 3)).only_if(!isnan(remainderl(x, y)))), "remquo$f(x, y, &r); r %= 8;", Gives::integer},
      {"rint", "x", exact, exact_cuda, R(rintl(x))},
      {"round", "x", exact, exact_cuda, R(roundl(x))},
      {"trunc", "x", exact, exact_cuda, R(truncl(x))},

      {"clamp", "xyz", exact, {}, R(Want(fminl(fmaxl(x, y), z)).or_any_zero().only_if(y <= z))},
      {"degrees", "x", {2, 2, 2}, {}, R(loosely(x * 180 / pi))},
      {"max", "xy", exact, exact_cuda, R(Want(fmaxl(x, y)).or_any_zero().only_if(cuda || isfinite(x + y))), "max(x, y)"},
      {"min", "xy", exact, exact_cuda, R(Want(fminl(x, y)).or_any_zero().only_if(cuda || isfinite(x + y))), "min(x, y)"},
      {"mix", "xyz", {0, any, any}, {}, R(Want(x + (y - x) * z).give_or_take(t.bits == 16 ? 0.1 : 1e-3).only_if(abs(x) <= 8 && abs(y) <= 8 && z >= 0 && z <= 1))},
      {"radians", "x", {2, 2, 2}, {}, R(loosely(x * pi / 180))},
      {"sign", "x", exact, {}, R(isnan(x) ? Want(0).or_any_zero() : x == 0 ? x : copysignl(1, x))},
      {"smoothstep", "xyz", {0, any, any}, {}, smoothstep},
      {"step", "xy", exact, {}, R(y < x ? 0 : 1)}};
}

std::vector<RealFunction> relations() {
  std::vector<RealFunction> rows{
      {"isequal", "xy", exact, {}, R(x == y)},
      {"isnotequal", "xy", exact, {}, R(x != y)},
      {"isgreater", "xy", exact, {}, R(x > y)},
      {"isgreaterequal", "xy", exact, {}, R(x >= y)},
      {"isless", "xy", exact, {}, R(x < y)},
      {"islessequal", "xy", exact, {}, R(x <= y)},
      {"islessgreater", "xy", exact, {}, R(std::islessgreater(x, y))},
      {"isfinite", "x", exact, exact_cuda, R(isfinite(x))},
      {"isinf", "x", exact, exact_cuda, R(isinf(x))},
      {"isnan", "x", exact, exact_cuda, R(isnan(x))},
      {"isnormal", "x", exact, {}, R(isfinite(x) && abs(x) >= t.smallest_normal())},
      {"isordered", "xy", exact, {}, R(!std::isunordered(x, y))},
      {"isunordered", "xy", exact, {}, R(std::isunordered(x, y))},
      {"signbit", "x", exact, exact_cuda, R(Want(std::signbit(x)).only_if(!isnan(x)))},
      {"__hisinf", "x", {}, exact_half, R(isinf(x))},
      {"__hisnan", "x", {}, exact_half, R(isnan(x))},
      {"__heq", "xy", {}, exact_half, R(x == y)},
      {"__hne", "xy", {}, exact_half, R(std::islessgreater(x, y))},
      {"__hgt", "xy", {}, exact_half, R(x > y)},
      {"__hge", "xy", {}, exact_half, R(x >= y)},
      {"__hlt", "xy", {}, exact_half, R(x < y)},
      {"__hle", "xy", {}, exact_half, R(x <= y)}};
  for (RealFunction& row : rows) row.gives = Gives::truth;
  return rows;
}

// Each is both half_NAME and native_NAME.
std::vector<RealFunction> opencl_approximations() {
  const std::vector<RealFunction> kinds{
      {"cos", "x", {}, {}, R(Want(cosl(x)).only_if(abs(x) <= 0x1p16))},
      {"divide", "xy", {}, {}, divide},
      {"exp", "x", {}, {}, R(expl(x))},
      {"exp2", "x", {}, {}, R(exp2l(x))},
      {"exp10", "x", {}, {}, R(exp10l(x))},
      {"log", "x", {}, {}, R(logl(x))},
      {"log2", "x", {}, {}, R(log2l(x))},
      {"log10", "x", {}, {}, R(log10l(x))},
      {"powr", "xy", {}, {}, R(Want(powr(x, y)).only_if(x >= 0))},
      {"recip", "x", {}, {}, reciprocal},
      {"rsqrt", "x", {}, {}, R(1 / sqrtl(x))},
      {"sin", "x", {}, {}, R(Want(sinl(x)).only_if(abs(x) <= 0x1p16))},
      {"sqrt", "x", {}, {}, root},
      {"tan", "x", {}, {}, R(Want(tanl(x)).only_if(abs(x) <= 0x1p16))}};
  std::vector<RealFunction> rows;
  for (const RealFunction& kind : kinds) {
    rows.push_back({"half_" + kind.name, kind.arguments, half_precision, {}, kind.reference});
    rows.push_back({"native_" + kind.name, kind.arguments, native, {}, kind.reference});
  }
  return rows;
}

std::vector<RealFunction> cuda_library() {
  constexpr Limits none;
  return {
      {"cyl_bessel_i0", "x", none, {6, 6}, R(bessel_i(0, x))},
      {"cyl_bessel_i1", "x", none, {6, 6}, R(bessel_i(1, x))},
      {"erfcinv", "x", none, {4, 6}, R(Want(erfcinv(x)).or_any_zero())},
      {"erfcx", "x", none, {4, 4}, R(x == 0 ? loosely(1) : erfcx(x))},
      {"erfinv", "x", none, {2, 5}, R(erfinv(x))},
      {"fdividef", "xy", none, {0}, divide, "fdividef(x, y)"},
      {"j0", "x", none, {9, 7}, R(bessel(call, j0l(x)))},
      {"j1", "x", none, {9, 7}, R(bessel(call, j1l(x)))},
      {"jn", "x", none, {9, 7}, R(bessel(call, jnl(3, x)).only_if(abs(x) > 4.5 && abs(x) < 1000)), "jn$f(3, x)"},
      {"y0", "x", none, {9, 7}, R(bessel(call, y0l(x)))},
      {"y1", "x", none, {9, 7}, R(bessel(call, y1l(x)))},
      {"yn", "x", none, {10, 10}, R(bessel(call, ynl(3, x))), "yn$f(3, x)"},
      {"lrint", "x", none, exact_cuda, R(Want(rintl(x)).only_if(abs(x) < 0x1p30)), "", Gives::integer},
      {"llrint", "x", none, exact_cuda, R(Want(rintl(x)).only_if(abs(x) < 0x1p30)), "", Gives::integer},
      {"lround", "x", none, exact_cuda, R(Want(roundl(x)).only_if(abs(x) < 0x1p30)), "", Gives::integer},
      {"llround", "x", none, exact_cuda, R(Want(roundl(x)).only_if(abs(x) < 0x1p30)), "", Gives::integer},
      {"nan", "x", none, exact_cuda, R(NAN), "nan$f(\"\")"},
      {"nearbyint", "x", none, exact_cuda, R(rintl(x))},
      {"norm", "xyz", none, {any, any}, R(norm(x, y, z)), "$t p[] = {x, y, z}; r = norm$f(3, p);"},
      {"norm3d", "xyz", none, {3, 2}, R(norm(x, y, z))},
      {"norm4d", "xyz", none, {3, 2}, R(norm(x, y, z, y)), "norm4d$f(x, y, z, y)"},
      {"normcdf", "x", none, {5, 5}, R(normcdf(x))},
      {"normcdfinv", "x", none, {5, 8}, R(Want(-std::numbers::sqrt2_v<Real> * erfcinv(2 * x)).or_any_zero())},
      {"rcbrt", "x", none, {1, 1}, R(1 / cbrtl(x))},
      {"rhypot", "xy", none, {2, 1}, R(loosely(1 / hypotl(x, y)))},
      {"rnorm", "xyz", none, {any, any}, R(loosely(1 / norm(x, y, z))), "$t p[] = {x, y, z}; r = rnorm$f(3, p);"},
      {"rnorm3d", "xyz", none, {2, 1}, R(loosely(1 / norm(x, y, z)))},
      {"rnorm4d", "xyz", none, {2, 1}, R(loosely(1 / norm(x, y, z, y))), "rnorm4d$f(x, y, z, y)"},
      {"scalbn", "xn", none, exact_cuda, R(ldexpl(x, std::clamp(y, -4000.0L, 4000.0L)))},
      {"scalbln", "xn", none, exact_cuda, R(ldexpl(x, std::clamp(y, -4000.0L, 4000.0L)))},
      {"sincospi", "x", none, {1, 2}, R(sinpi(x)), "$T c; sincospi$f(x, &r, &c);"},
      {"sincospi", "x", none, {1, 2}, R(cospi(x)), "$T s; sincospi$f(x, &s, &r);"}};
}

std::vector<RealFunction> cuda_intrinsics() {
  constexpr Limits none;
  return {
      {"__cosf", "x", none, {1}, R(fast_circular(call, cosl(x), 21.19))},
      {"__sinf", "x", none, {1}, R(fast_circular(call, sinl(x), 21.41))},
      {"__sincosf", "x", none, {1}, R(fast_circular(call, sinl(x), 21.41)), "float c; __sincosf(x, &r, &c);"},
      {"__sincosf", "x", none, {1}, R(fast_circular(call, cosl(x), 21.19)), "float s; __sincosf(x, &s, &r);"},
      {"__tanf", "x", none, native, R(tanl(x))},
      {"__tanhf", "x", none, {1}, R(Want(tanhl(x)).give_or_take(0x1p-11 * abs(tanhl(x)))), "", {}, "", "NVRTC 12.8"},
      {"__expf", "x", none, {2}, R(fast_exponential(call, expl(x), 2.5 + floorl(abs(1.173 * x))))},
      {"__exp10f", "x", none, {2}, R(fast_exponential(call, exp10l(x), 2.5 + floorl(abs(2.97 * x))))},
      {"__logf", "x", none, {3}, R(fast_logarithm(call, logl(x), 21.41))},
      {"__log2f", "x", none, {2}, R(fast_logarithm(call, log2l(x), 22))},
      {"__log10f", "x", none, {3}, R(fast_logarithm(call, log10l(x), 24))},
      {"__powf", "xy", none, native, R(Want(powl(x, y)).only_if(x > 0))},
      {"__fdividef", "xy", none, {2}, R(divide(call).only_if(is_tame(y)))},
      {"__frsqrt_rn", "x", none, {0}, R(1 / sqrtl(x))},
      {"__saturatef", "x", none, {0}, R(Want(fminl(fmaxl(x, 0), 1)).or_any_zero())},
      {"__habs", "x", none, exact_half, R(abs(x))},
      {"__hfma", "xyz", none, exact_half, fused},
      {"__hmax", "xy", none, exact_half, R(Want(fmaxl(x, y)).or_any_zero())},
      {"__hmin", "xy", none, exact_half, R(Want(fminl(x, y)).or_any_zero())},
      {"hceil", "x", none, exact_half, R(ceill(x))},
      {"hfloor", "x", none, exact_half, R(floorl(x))},
      {"hrint", "x", none, exact_half, R(rintl(x))},
      {"htrunc", "x", none, exact_half, R(truncl(x))},
      {"hcos", "x", none, cuda_half, R(cosl(x))},
      {"hsin", "x", none, cuda_half, R(sinl(x))},
      {"htanh", "x", none, cuda_half, R(tanhl(x)), "", {}, "", raw::halves_of_12_8},
      {"hexp", "x", none, cuda_half, R(expl(x))},
      {"hexp2", "x", none, cuda_half, R(exp2l(x))},
      {"hexp10", "x", none, cuda_half, R(exp10l(x))},
      {"hlog", "x", none, cuda_half, R(logl(x))},
      {"hlog2", "x", none, cuda_half, R(log2l(x))},
      {"hlog10", "x", none, cuda_half, R(log10l(x))},
      {"hrcp", "x", none, cuda_half, reciprocal},
      {"hrsqrt", "x", none, cuda_half, R(1 / sqrtl(x))},
      {"hsqrt", "x", none, cuda_half, root}};
}

std::vector<RealFunction> directed_roundings() {
  struct Operation { const char* single; const char* twice; const char* arguments; Want (*reference)(const Call&); };
  constexpr auto operations = std::to_array<Operation>({
      {"fadd", "dadd", "xy", add}, {"fsub", "dsub", "xy", subtract}, {"fmul", "dmul", "xy", multiply},
      {"fdiv", "ddiv", "xy", divide}, {"frcp", "drcp", "x", reciprocal}, {"fsqrt", "dsqrt", "x", root},
      {"fmaf", "fma", "xyz", fused}});
  std::vector<RealFunction> rows;
  for (const auto& [single, twice, arguments, reference] : operations) {
    for (const Rounding rounding : roundings) {
      const char letter = cuda_letter(rounding);
      rows.push_back({fmt::format("__{}_r{}", single, letter), arguments, {}, {0}, reference, "", {}, "", "", rounding});
      rows.push_back({fmt::format("__{}_r{}", twice, letter), arguments, {}, {no, 0}, reference, "", {}, "", "", rounding});
    }
  }
  return rows;
}

std::vector<RealFunction> build_options() {
  const std::string rounded = "-cl-fp32-correctly-rounded-divide-sqrt";
  const std::string relaxed = "-cl-fast-relaxed-math";
  return {
      {"option_rounded_divide", "xy", {0}, {}, divide, "x / y", {}, rounded, raw::exact_division},
      {"option_rounded_sqrt", "x", {0}, {}, root, "sqrt(x)", {}, rounded, raw::exact_division},
      {"option_denorms_are_zero", "xy", {0}, {}, multiply, "x * y", {}, "-cl-denorms-are-zero"},
      {"option_single_precision_constant", "x", {0}, {}, R(x * 0.1F), "x * 0.1", {}, "-cl-single-precision-constant"},
      {"option_fast_relaxed_math", "x", {0}, {}, R(1), "__FAST_RELAXED_MATH__", Gives::integer, relaxed},
      // OpenCL 1.2 gives these no limit.
      {"option_fast_relaxed_math", "xy", {2.5}, {}, R(divide(call).only_if(is_tame(x) && is_tame(y))), "x / y", {}, relaxed, raw::opencl_c_2},
      {"option_fast_relaxed_math", "x", {0}, {}, R(fast_circular(call, sinl(x), 11)), "sin(x)", {}, relaxed, raw::opencl_c_2},
      {"option_fast_relaxed_math", "x", {3}, {}, R(fast_exponential(call, expl(x), 3 + floorl(abs(2 * x)))), "exp(x)", {}, relaxed, raw::opencl_c_2},
      {"option_fast_relaxed_math", "x", {3}, {}, R(fast_logarithm(call, logl(x), 21)), "log(x)", {}, relaxed, raw::opencl_c_2},
      {"option_ftz", "x", {}, {0}, R(Want(t.is_denormal(x) ? 0 : x * 0x1p40).or_any_zero()), "x * 0x1p40f", {}, "--ftz=true"},
      {"option_prec_div", "xy", {}, {2}, divide, "x / y", {}, "--prec-div=false --prec-sqrt=false"},
      {"option_prec_sqrt", "x", {}, {1}, root, "sqrtf(x)", {}, "--prec-div=false --prec-sqrt=false"},
      {"option_use_fast_math", "x", {}, {0}, R(Want(1).only_if(isfinite(x))), "sinf(x) == __sinf(x) && expf(x) == __expf(x)", Gives::integer, "--use_fast_math"}};
}
// clang-format on

}  // namespace

std::vector<std::string> RealFunction::features_for(const Target& target, const Type& type) const {
  // Older cards can only convert halves.
  return {feature, target.is_cuda() && type == float16 ? "sm_53" : ""};
}

const std::vector<RealFunction>& real_functions() {
  static const std::vector<RealFunction> all = [] {
    std::vector<RealFunction> rows;
    for (const auto part : {operators, library, exact_functions, relations, opencl_approximations, cuda_library,
                            cuda_intrinsics, directed_roundings, build_options}) {
      std::ranges::move(part(), std::back_inserter(rows));
    }
    return rows;
  }();
  return all;
}

}  // namespace gpuassay::kernel_checks
