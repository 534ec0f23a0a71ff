#include "math/references.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace gpuassay::kernel_checks::reference {
namespace {

constexpr Real pi = std::numbers::pi_v<Real>;
constexpr Real inverse_root_pi = std::numbers::inv_sqrtpi_v<Real>;

// exp(sign * x^2), without the error that rounding the square would give.
Real exp_of_square(Real x, int sign) {
  const Real square = x * x;
  return std::exp(sign * square) * (1 + sign * std::fma(x, x, -square));
}

// Newton's method. `step` gives the correction.
template <class Step>
Real refined(Real x, Step step) {
  for (int round = 0; round < 40; ++round) {
    const Real change = step(x);
    x -= change;
    if (std::abs(change) <= 0x1p-40L * std::abs(x)) break;
  }
  return x;
}

}  // namespace

// The argument is reduced exactly, to where sin or cos is well conditioned.
Real sinpi(Real x) {
  const Real turn = std::remainder(x, 2.0L);
  const Real size = std::min(std::abs(turn), 1 - std::abs(turn));
  if (size == 0) return std::copysign(0.0L, x);
  return std::copysign(size > 0.25 ? std::cos(pi * (0.5L - size)) : std::sin(pi * size), turn);
}

Real cospi(Real x) {
  return sinpi(0.5L - std::abs(std::remainder(x, 2.0L)));
}

Real tanpi(Real x) {
  return sinpi(x) / cospi(x);
}

Real powr(Real x, Real y) {
  const bool is_indeterminate = ((x == 0 || std::isinf(x)) && y == 0) || (x == 1 && std::isinf(y));
  return x < 0 || std::isunordered(x, y) || is_indeterminate ? NAN : std::pow(std::abs(x), y);
}

Real rootn(Real x, Real n) {
  const bool is_odd = std::fmod(n, 2.0L) != 0;
  if (n == 0 || (x < 0 && !is_odd)) return NAN;
  Real root = std::pow(std::abs(x), 1 / n);
  // The logarithm magnifies the error of 1 / n.
  if (std::isnormal(root)) root += root * std::log(std::abs(x)) * std::fma(-n, 1 / n, 1.0L) / n;
  return is_odd ? std::copysign(root, x) : root;
}

Real quotient(Real x, Real y, int bits) {
  if (std::isnan(std::remainder(x, y))) return 0;
  const Real wrap = 1 << bits;
  const Real low = std::fmod(x, wrap * y);
  return std::fmod(std::round((low - std::remainder(low, y)) / y), wrap);
}

Real nextafter(const Type& type, Real x, Real y) {
  if (std::isunordered(x, y) || x == y) return x == y ? y : NAN;
  if (x == 0) return std::copysign(type.value(1), y);
  return type.value(type.word(x) + ((y > x) == (x > 0) ? 1 : -1));
}

Real norm(Real x, Real y, Real z, Real w) {
  return std::hypot(std::hypot(x, y), std::hypot(z, w));
}

Real erfinv(Real y) {
  if (y == 0 || std::isnan(y)) return y;
  if (std::abs(y) > 0.5) return std::copysign(erfcinv(1 - std::abs(y)), y);
  return refined(y, [&](Real x) { return (std::erf(x) - y) * std::exp(x * x) / (2 * inverse_root_pi); });
}

Real erfcinv(Real y) {
  if (y < 0 || y > 2 || std::isnan(y)) return NAN;
  if (y == 0) return INFINITY;
  if (y >= 0.5) return y > 1.5 ? -erfcinv(2 - y) : erfinv(1 - y);
  return refined(std::sqrt(-std::log(y)),
                 [&](Real x) { return std::log(y / std::erfc(x)) * erfcx(x) / (2 * inverse_root_pi); });
}

Real erfcx(Real x) {
  if (x < -100) return INFINITY;
  if (x < 100) return exp_of_square(x, 1) * std::erfc(x);
  Real series = 1;
  for (int odd = 13; odd > 0; odd -= 2) {
    series = 1 - series * odd / (2 * x * x);
  }
  return series * inverse_root_pi / x;
}

Real normcdf(Real x) {
  const Real z = -x / std::numbers::sqrt2_v<Real>;
  // Far out, erfc would magnify the error of z, and erfcx does not.
  return x < -1 && x > -100 ? erfcx(z) * std::sqrt(exp_of_square(x, -1)) / 2 : std::erfc(z) / 2;
}

Real bessel_i(int order, Real x) {
  if (std::abs(x) > 800) return order == 0 ? INFINITY : x * INFINITY;
  Real term = order == 0 ? 1 : x / 2;
  Real sum = term;
  for (int k = 1; std::abs(term) > 0x1p-70L * std::abs(sum); ++k) {
    term = term * x * x / (4 * k * (k + order));
    sum += term;
  }
  return std::isnan(x) ? x : sum;
}

}  // namespace gpuassay::kernel_checks::reference
