#pragma once

// The number types of kernels. Each value travels in the low bits of a 64-bit word.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace gpuassay::numbers {

using Word = std::uint64_t;
/// It holds any value of any Type, and has at least 11 bits more than float64.
using Real = long double;
__extension__ using Integer = __int128;

enum class Rounding : std::uint8_t { nearest, zero, up, down };

inline constexpr std::array roundings{Rounding::nearest, Rounding::zero, Rounding::up, Rounding::down};

/// The last letter of the suffix, as in __fadd_rz and convert_int_rtz.
constexpr char cuda_letter(Rounding rounding) {
  return "nzud"[static_cast<int>(rounding)];
}
constexpr char opencl_letter(Rounding rounding) {
  return "ezpn"[static_cast<int>(rounding)];
}

struct Type {
  std::string_view name;
  std::string_view opencl;  ///< Its spelling there.
  std::string_view cuda;
  int bits;
  bool is_signed;
  int digits = 0;  ///< The binary digits of a float.

  bool operator==(const Type&) const = default;
  bool is_float() const { return digits > 0; }
  Word mask() const { return ~Word{0} >> (64 - bits); }
  Word sign_bit() const { return Word{1} << (bits - 1); }
  /// The integer type of its size.
  const Type& as_integer(bool with_sign) const;

  Integer lowest() const { return is_signed ? -Integer{sign_bit()} : 0; }
  Integer highest() const { return is_signed ? sign_bit() - 1 : mask(); }
  Integer integer(Word word) const;

  int max_exponent() const { return (1 << (bits - digits - 1)) - 1; }
  Word infinity() const { return sign_bit() - (Word{1} << (digits - 1)); }
  Real smallest_normal() const;
  bool is_denormal(Real value) const;
  /// The distance between the floats around a value. At a power of two it is the distance to the one below.
  Real ulp(Real value) const;

  /// Whether `word` takes this value: a float must not overflow, and an integer must be whole and in range.
  bool holds(Real value) const;
  Real value(Word word) const;
  /// For an integer type, `value` must be whole and in range.
  Word word(Real value, Rounding rounding = Rounding::nearest) const;
  Real rounded(Real exact) const { return value(word(exact)); }
  /// A value for people to read, and for a float its bits.
  std::string text(Word word) const;
};

inline constexpr Type int8{"int8", "char", "signed char", 8, true};
inline constexpr Type uint8{"uint8", "uchar", "uchar", 8, false};
inline constexpr Type int16{"int16", "short", "short", 16, true};
inline constexpr Type uint16{"uint16", "ushort", "ushort", 16, false};
inline constexpr Type int32{"int32", "int", "int", 32, true};
inline constexpr Type uint32{"uint32", "uint", "uint", 32, false};
inline constexpr Type int64{"int64", "long", "long long", 64, true};
inline constexpr Type uint64{"uint64", "ulong", "ulong", 64, false};
inline constexpr Type float16{"float16", "half", "__half", 16, true, 11};
inline constexpr Type float32{"float32", "float", "float", 32, true, 24};
inline constexpr Type float64{"float64", "double", "double", 64, true, 53};

inline constexpr std::array integer_types{&int8, &uint8, &int16, &uint16, &int32, &uint32, &int64, &uint64};
inline constexpr std::array number_types{&int8,  &uint8,  &int16,   &uint16,  &int32,  &uint32,
                                         &int64, &uint64, &float32, &float64, &float16};

/// The result of one IEEE operation on Reals, rounded to odd. Rounding that again to any Type, in any direction,
/// gives the same as rounding the exact result once. The `next` rounding decides only the sign of a zero sum.
Real rounded_to_odd(Real (*operation)(Real, Real, Real), Real x, Real y, Real z = 0, Rounding next = Rounding::nearest);

}  // namespace gpuassay::numbers
