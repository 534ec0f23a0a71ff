#include "launch/numbers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>

#include "support/floats.hpp"

namespace gpuassay::numbers {

using floats::power_of_two;

const Type& Type::as_integer(bool with_sign) const {
  return *integer_types.at(2 * std::countr_zero(static_cast<unsigned>(bits) / 8) + (with_sign ? 0 : 1));
}

Integer Type::integer(Word word) const {
  const Integer plain = word & mask();
  return plain > highest() ? plain - mask() - 1 : plain;
}

Real Type::smallest_normal() const {
  return power_of_two(1 - max_exponent());
}

bool Type::is_denormal(Real value) const {
  return is_float() && value != 0 && std::abs(value) < smallest_normal();
}

Real Type::ulp(Real value) const {
  return floats::ulp(bits, value);
}

bool Type::holds(Real value) const {
  if (is_float()) return !std::isfinite(value) || std::isfinite(rounded(value));
  return value == std::trunc(value) && value >= static_cast<Real>(lowest()) && value <= static_cast<Real>(highest());
}

Real Type::value(Word word) const {
  if (!is_float()) return is_signed ? Real(static_cast<std::int64_t>(integer(word))) : Real(word & mask());
  const Word size = word & (sign_bit() - 1);
  if (size > infinity()) return NAN;
  const int above_denormal = std::max(static_cast<int>(size >> (digits - 1)) - 1, 0);
  const Word significand = size - (static_cast<Word>(above_denormal) << (digits - 1));
  const Real plain =
      size == infinity() ? INFINITY : significand * power_of_two(above_denormal + 2 - max_exponent() - digits);
  return (word & sign_bit()) != 0 ? -plain : plain;
}

Word Type::word(Real value, Rounding rounding) const {
  if (!is_float()) return (value < 0 ? -static_cast<Word>(-value) : static_cast<Word>(value)) & mask();
  if (std::isnan(value)) return infinity() | Word{1} << (digits - 2);
  const Word sign = std::signbit(value) ? sign_bit() : 0;
  const bool goes_out = rounding == (sign != 0 ? Rounding::down : Rounding::up);
  const int exponent = std::ilogb(std::max(std::abs(value), smallest_normal()));
  if (exponent > max_exponent())
    return sign | (infinity() - (std::isinf(value) || goes_out || rounding == Rounding::nearest ? 0 : 1));
  const Real steps = std::abs(value) * power_of_two(digits - 1 - exponent);
  auto whole = static_cast<Word>(std::llrint(steps));
  if (rounding != Rounding::nearest && goes_out && whole < steps) ++whole;
  if (rounding != Rounding::nearest && !goes_out && whole > steps) --whole;
  // A significand that has rounded up to the next power of two carries into the exponent.
  return sign | ((static_cast<Word>(exponent - 1 + max_exponent()) << (digits - 1)) + whole);
}

std::string Type::text(Word word) const {
  word &= mask();
  if (!is_float()) return is_signed ? std::to_string(static_cast<std::int64_t>(integer(word))) : std::to_string(word);
  if (bits == 64) return fmt::format("{} (0x{:016x})", static_cast<double>(value(word)), word);
  return fmt::format("{} (0x{:0{}x})", static_cast<float>(value(word)), word, bits / 4);
}

Real rounded_to_odd(Real (*operation)(Real, Real, Real), Real x, Real y, Real z, Rounding next) {
  // Volatile, so that the compiler cannot move the arithmetic across a change of the rounding mode.
  Real (*const volatile opaque)(Real, Real, Real) = operation;
  std::fesetround(FE_DOWNWARD);
  const volatile Real below = opaque(x, y, z);
  std::fesetround(FE_UPWARD);
  const volatile Real above = opaque(x, y, z);
  std::fesetround(FE_TONEAREST);
  if (below == above) return next == Rounding::down ? below : above;
  // Of two neighbours, the mean rounds to the even one.
  return (below + above) / 2 == below ? above : below;
}

}  // namespace gpuassay::numbers
