#include "generator/operations.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace gpuassay::generator {
namespace {

using Result = std::optional<Integer>;
using Rows = std::vector<Operation>;
using std::max, std::min;

Integer bits(const Type& type, Integer value) {
  return static_cast<Word>(value) & type.mask();
}

Integer product(Integer x, Integer y) {
  __extension__ using Unsigned = unsigned __int128;
  return static_cast<Integer>(static_cast<Unsigned>(x) * static_cast<Unsigned>(y));
}

Integer magnitude(Integer x) {
  return x < 0 ? -x : x;
}

Integer as_short(Integer value) {
  return wrap(int16, value);
}

Integer saturated(const Type& type, Integer value) {
  return std::clamp(value, type.lowest(), type.highest());
}

bool fits(const Type& type, Integer value) {
  return type.is_float() ? magnitude(value) <= Integer{1} << type.digits : value == wrap(type, value);
}

bool can_shift(const Type& type, Integer distance) {
  return distance >= 0 && distance < type.bits;
}

bool can_divide(const Type& type, Integer x, Integer y) {
  return y != 0 && (y != -1 || x != type.lowest());
}

Integer low_24(const Type& type, Integer x) {
  return wrap(type, bits(type, x) << 8) >> 8;
}

Integer rotated(const Type& type, Integer x, Integer distance) {
  return bits(type, x) << distance | bits(type, x) >> (type.bits - distance);
}

int ones(const Type& type, Integer x) {
  return std::popcount(static_cast<Word>(bits(type, x)));
}

int leading_zeros(const Type& type, Integer x) {
  return std::countl_zero(static_cast<Word>(bits(type, x))) - (64 - type.bits);
}

Integer reversed(const Type& type, Integer x, int step) {
  Integer result = 0;
  for (int place = 0; place < type.bits; place += step) {
    result = result << step | (x >> place & ((1 << step) - 1));
  }
  return result;
}

Integer permuted(Integer both, Integer selector) {
  Integer result = 0;
  for (int place = 0; place < 4; ++place) {
    result |= (both >> 8 * (selector >> 4 * place & 7) & 0xFF) << 8 * place;
  }
  return result;
}

// Applies a function to each part of 32-bit words.
Integer packed(const Type& part, const Operation::Operands& words, Result (*each)(const Operation::Operands&)) {
  Integer result = 0;
  for (int at = 0; at < 32; at += part.bits) {
    const Result one = each({wrap(part, words.x >> at), wrap(part, words.y >> at), wrap(part, words.z >> at), part});
    result |= bits(part, one.value_or(0)) << at;
  }
  return result;
}

// The sum of the products of the parts of x with as many bytes of y.
Integer dot(const Type& part, Integer x, Integer y) {
  Integer sum = 0;
  for (int place = 0; place * part.bits < 32; ++place) {
    sum += wrap(part, x >> place * part.bits) * wrap(int8.as_integer(part.is_signed), y >> 8 * place);
  }
  return sum;
}

// clang-format off
#define IF(condition, ...) [](const Operation::Operands& operands) -> Result { \
    [[maybe_unused]] const auto& [x, y, z, t] = operands; return (condition) ? Result(__VA_ARGS__) : std::nullopt; }
#define IS(...) IF(true, __VA_ARGS__)
#define FITTING(...) IF(fits(t, __VA_ARGS__), __VA_ARGS__)

Rows integer_idioms() {
  return {
      {"add", "add", "ee", "$X + $Y", IS(x + y), of_integers, "="},
      {"subtract", "subtract", "ee", "$X - $Y", IS(x - y), of_integers, "="},
      {"multiply", "multiply", "ee", "$X * $Y", IS(product(x, y)), of_integers, "="},
      {"and", "logic", "ee", "$x & $y", IS(x & y), of_integers, "="},
      {"or", "logic", "ee", "$x | $y", IS(x | y), of_integers, "="},
      {"xor", "logic", "ee", "$x ^ $y", IS(x ^ y), of_integers, "="},
      {"min", "minmax", "ee", "min($x, $y)", IS(min(x, y)), of_integers, "="},
      {"max", "minmax", "ee", "max($x, $y)", IS(max(x, y)), of_integers, "="},
      {"least", "minmax", "rr", "$x < $y ? $x : $y", IS(min(x, y)), of_all, "="},
      {"clamp", "minmax", "eee", "min(max($x, $y), $z)", IS(min(max(x, y), z)), of_integers, "="},
      {"greatest_of_three", "minmax", "eee", "max($x, max($y, $z))", IS(max({x, y, z})), of_integers, "="},
      {"negate", "negate", "e", "0 - $X", IS(-x), of_integers, "-$X"},
      {"abs", "abs", "r", "$x < 0 ? 0 - $X : $X", IS(magnitude(x)), of_integers, "$x < ($T)0 ? -$X : $X"},
      {"distance", "abs", "rr", "$x > $y ? $X - $Y : $Y - $X", IS(magnitude(x - y)), of_integers, "="},
      {"complement", "logic", "e", "~$X", IS(~x), of_integers, "="},
      {"multiply_add", "multiply", "eee", "$X * $Y + $Z", IS(bits(t, product(x, y)) + z), of_integers, "="},
      {"short_difference", "subtract", "ee", "(short)$x - (short)$y", IS(as_short(x) - as_short(y))},
      {"short_product", "multiply", "ee", "(short)$x * (short)$y", IS(as_short(x) * as_short(y))},
      {"convert", "convert", "e", "$x", IS(x), of_all, "="},
      {"less", "compare", "ee", "$x < $y", IS(x < y), of_all, "-($x < $y)"},
      {"at_least", "compare", "ee", "$x >= $y", IS(x >= y), of_all, "-($x >= $y)"},
      {"equal", "compare", "ee", "$x == $y", IS(x == y), of_all, "-($x == $y)"},
      {"unequal", "compare", "ee", "$x != $y", IS(x != y), of_all, "-($x != $y)"},
      {"less_as_mask", "compare", "ee", "-(int)($x < $y)", IS(x < y ? -1 : 0), of_integers, "$x < $y"},
      {"negative", "compare", "e", "$x < 0", IS(x < 0)},
      {"sign", "compare", "r", "($x > 0) - ($x < 0)", IS(std::clamp<Integer>(x, -1, 1))},
      {"both", "compare", "ee", "$x != 0 && $y != 0", IS(x != 0 && y != 0), of_integers, "-($x && $y)"},
      {"either", "compare", "ee", "$x == 0 || $y != 0", IS(x == 0 || y != 0), of_integers, "-(!$x || $y != ($T)0)"},
      {"within", "compare", "ree", "$x >= $y && $x < $z", IS(x >= y && x < z)},
      {"select", "select", "eee", "$x != ($T)0 ? $y : $z", IS(x != 0 ? y : z), of_all, "="},
      {"select_by_sign", "select", "eee", "$x < ($T)0 ? $y : $z", IS(x < 0 ? y : z), of_all, "="},
      {"carry", "carry", "re", "($U)($X + $Y) < ($U)$x", IS(bits(t, x + y) < bits(t, x)), of_integers, "-($X + $Y < $X)"},
      {"add_carry", "carry", "ere", "$X + (($U)($Y + $Z) < ($U)$y)", IS(x + (bits(t, y + z) < bits(t, y)))},
      {"subtract_borrow", "carry", "eee", "$X - (($U)$y < ($U)$z)", IS(x - (bits(t, y) < bits(t, z)))},
      {"saturated_sum", "saturate", "rr", "($U)($X + $Y) < ($U)$x ? ~(ulong)0 : $X + $Y", IS(min(bits(t, x) + bits(t, y), Integer{t.mask()}))},
      {"saturated_difference", "saturate", "rr", "$x > $y ? $X - $Y : 0", IS(max(x - y, Integer{0}))},
      {"saturated_byte", "saturate", "r", "$x < 0 ? 0 : $x > 127 ? 127 : $x", IS(std::clamp<Integer>(x, 0, 127))},
      {"saturated_short", "saturate", "e", "min(max((int)$x, -32768), 32767)", IS(saturated(int16, wrap(int32, x)))},
      {"saturated_int_sum", "saturate", "ee", "min(max((long)$x + $y, -0x80000000L), 0x7FFFFFFFL)", IS(saturated(t, x + y)), of_int32},
      {"average", "shift", "rr", "($x & $y) + (($x ^ $y) >> 1)", IS((x + y) >> 1)},
      {"divide", "divide", "ed", "$x / $y", IF(can_divide(t, x, y), x / y), of_integers, "="},
      {"remainder", "divide", "ed", "$x % $y", IF(can_divide(t, x, y), x % y), of_integers, "="},
      {"high_product", "high", "ee", "(ulong)$x * (ulong)$y >> $B", IS(product(x, y) >> 32), of_32_bits},
      {"high_short_product", "high", "ee", "(short)$x * (short)$y >> 16", IS(as_short(x) * as_short(y) >> 16)},
      {"wide_multiply_add", "multiply", "eee", "(ulong)(uint)$x * (uint)$y + $Z", IS(bits(uint32, x) * bits(uint32, y) + z), of_64_bits}};
}

Rows bit_idioms() {
  return {
      {"shift_left", "shift", "es", "$X << $Y", IF(can_shift(t, y), bits(t, x) << y), of_integers, "="},
      {"shift_right", "shift", "es", "$x >> $y", IF(can_shift(t, y), x >> y), of_integers, "="},
      {"shift_add", "shift", "ese", "($X << $Y) + $Z", IF(can_shift(t, y), bits(t, bits(t, x) << y) + z), of_integers, "="},
      {"field", "field", "ess", "($T)($X << $y) >> $z", IF(can_shift(t, y) && can_shift(t, z), wrap(t, bits(t, x) << y) >> z)},
      {"byte", "field", "es", "($x >> $y) & 0xFF", IF(can_shift(t, y), (x >> y) & 0xFF)},
      {"low_bits", "field", "es", "$X & (((ulong)1 << $y) - 1)", IF(can_shift(t, y), x & ((Integer{1} << y) - 1))},
      {"test_bit", "field", "es", "($X >> $y) & 1", IF(can_shift(t, y), x >> y & 1)},
      {"insert", "field", "eer", "($X & ~$Z) | ($Y & $Z)", IS((x & ~z) | (y & z)), of_integers, "="},
      {"majority", "logic", "rrr", "($x & $y) ^ ($x & $z) ^ ($y & $z)", IS((x & y) ^ (x & z) ^ (y & z)), of_integers, "="},
      {"lowest_bit", "logic", "r", "$X & (0 - $X)", IS(x & -x)},
      {"rotate", "rotate", "rs", "$X << $y | ($U)$x >> ($B - $y) % $B", IF(can_shift(t, y), rotated(t, x, y))},
      {"funnel", "rotate", "ees", "((ulong)$X << 32 | $Y) >> $z", IF(can_shift(t, z), (bits(t, x) << 32 | bits(t, y)) >> z), of_32_bits},
      {"pack_shorts", "pack", "ee", "$X << 16 | ($Y & 0xFFFF)", IS(bits(t, x) << 16 | (y & 0xFFFF)), of_32_bits},
      {"pack_bytes", "pack", "eee", "($X & 0xFF) | ($Y & 0xFF) << 8 | $Z << 24", IS((x & 0xFF) | (y & 0xFF) << 8 | bits(t, z) << 24), of_32_bits},
      {"pack_words", "pack", "ee", "$X << 32 | (uint)$y", IS(bits(t, x) << 32 | bits(uint32, y)), of_64_bits},
      {"signed_byte", "pack", "es", "($C)($X >> ($y & 24))", IF(can_shift(t, y), wrap(int8, x >> (y & 24))), of_32_bits},
      {"high_short", "pack", "e", "(short)($X >> 16)", IS(as_short(x >> 16)), of_32_bits},
      {"swap_bytes", "pack", "r", "$X << 24 | ($X & 0xFF00) << 8 | ($X >> 8 & 0xFF00) | $X >> 24", IS(reversed(t, x, 8)), of_32_bits}};
}

// A compiler may assume that these do not overflow. No float is rounded, whether or not it is fused, and none shows
// the sign of a zero.
Rows exact_arithmetic() {
  return {
      {"sum", "add", "ee", "$x + $y", FITTING(x + y), of_signed_or_floats, "="},
      {"difference", "subtract", "ee", "$x - $y", FITTING(x - y), of_signed_or_floats, "="},
      {"product", "multiply", "ee", "$x * $y", FITTING(x * y), of_signed_or_floats, "="},
      {"product_sum", "multiply", "eee", "$x * $y + $z", IF(fits(t, x * y) && fits(t, x * y + z), x * y + z), of_signed_or_floats, "="},
      {"opposite", "negate", "e", "-$x", FITTING(-x), of_signed_or_floats, "="},
      {"magnitude", "abs", "r", "$x < ($T)0 ? -$x : $x", FITTING(magnitude(x)), of_signed_or_floats, "="},
      {"fma", "multiply", "eee", "fma($x, $y, $z)", FITTING(x * y + z), of_wide_floats, "="},
      {"fabs", "abs", "e", "fabs($x)", IS(magnitude(x)), of_wide_floats, "="},
      {"fmin", "minmax", "ee", "fmin($x, $y)", IS(min(x, y)), of_wide_floats, "="},
      {"fmax", "minmax", "ee", "fmax($x, $y)", IS(max(x, y)), of_wide_floats, "="},
      {"floor", "round", "e", "floor($x * ($t)0.25f)", IS(x >> 2), of_wide_floats, "="},
      {"ceil", "round", "e", "ceil($x * ($t)0.125f)", IS(-(-x >> 3)), of_wide_floats, "="},
      {"trunc", "round", "e", "trunc($x * ($t)0.25f)", IS(x / 4), of_wide_floats, "="},
      {"rint", "round", "e", "rint($x * ($t)0.5f)", IS((x + (x >> 1 & 1)) >> 1), of_wide_floats, "="},
      {"unit_interval", "saturate", "e", "fmin(fmax($x * ($t)0.015625f, ($T)0), ($T)1) * ($t)64", IS(std::clamp<Integer>(x, 0, 64)), of_wide_floats, "="},
      {"float_product", "float", "eee", "(int)((float)(short)$x * (float)(uchar)$y - (float)(short)$z)", IS(as_short(x) * (y & 0xFF) - as_short(z))},
      {"float_floor", "float", "e", "(int)floor((float)(short)$x * 0.25f)", IS(as_short(x) >> 2)},
      {"float_least", "float", "ee", "(int)fmin(fabs((float)(short)$x), -(float)(short)$y)", IS(min(magnitude(as_short(x)), -as_short(y)))},
      {"float_less", "float", "ee", "(float)(short)$x + 0.5f < (float)(short)$y", IS(as_short(x) < as_short(y))}};
}

Rows opencl_built_ins() {
  Rows rows{
      {"built_in_abs", "abs", "e", "abs($x)", FITTING(magnitude(x)), of_integers, "="},
      {"abs_diff", "abs", "ee", "abs_diff($x, $y)", FITTING(magnitude(x - y)), of_integers, "="},
      {"add_sat", "saturate", "ee", "add_sat($x, $y)", IS(saturated(t, x + y)), of_integers, "="},
      {"sub_sat", "saturate", "ee", "sub_sat($x, $y)", IS(saturated(t, x - y)), of_integers, "="},
      {"mad_sat", "saturate", "eee", "mad_sat($x, $y, $z)", IS(saturated(t, x * y + z)), Types{0x3F}, "="},
      {"hadd", "average", "ee", "hadd($x, $y)", IS((x + y) >> 1), of_integers, "="},
      {"rhadd", "average", "ee", "rhadd($x, $y)", IS((x + y + 1) >> 1), of_integers, "="},
      {"built_in_clamp", "minmax", "err", "clamp($x, min($y, $z), max($y, $z))", IS(std::clamp(x, min(y, z), max(y, z))), of_integers, "="},
      {"clz", "count", "e", "clz($x)", IS(leading_zeros(t, x)), of_integers, "="},
      {"popcount", "count", "e", "popcount($x)", IS(ones(t, x)), of_integers, "="},
      {"mul_hi", "high", "ee", "mul_hi($x, $y)", IS(product(x, y) >> t.bits), of_integers, "="},
      {"mad_hi", "high", "eee", "mad_hi($X, $Y, $Z)", IS((product(bits(t, x), bits(t, y)) >> t.bits) + z), Types{0xF0}, "="},
      {"mul24", "multiply", "ee", "mul24($x, $y)", IF(x == low_24(t, x) && y == low_24(t, y) && fits(t, x * y), x * y), of_32_bits, "="},
      {"mad24", "multiply", "eee", "mad24($x, $y, $z)", IF(x == low_24(t, x) && y == low_24(t, y) && fits(t, x * y) && fits(t, x * y + z), x * y + z), of_32_bits, "="},
      {"built_in_rotate", "rotate", "ee", "rotate($x, $y)", IS(rotated(t, x, y & (t.bits - 1))), of_integers, "="},
      {"upsample", "pack", "ee", "upsample(convert_short$N($x), convert_ushort$N($y))", IS(as_short(x) * 65536 + (y & 0xFFFF)), of_integers, "="},
      {"bitselect", "field", "eee", "bitselect($x, $y, $z)", IS((x & ~z) | (y & z)), of_integers, "="},
      {"built_in_select", "select", "eee", "select($x, $y, ($T)($z < 0))", IS(z < 0 ? y : x), of_signed, "select($x, $y, $z)"},
      {"convert_char_sat", "saturate", "e", "convert_char$N_sat($x)", IS(saturated(int8, x)), of_all, "="},
      {"convert_uchar_sat", "saturate", "e", "convert_uchar$N_sat($x)", IS(saturated(uint8, x)), of_all, "="},
      {"convert_ushort_sat", "saturate", "e", "convert_ushort$N_sat($x)", IS(saturated(uint16, x)), of_all, "="},
      {"convert_int_sat", "saturate", "e", "convert_int$N_sat($x)", IS(saturated(int32, x)), of_all, "="},
      {"as_bytes", "pack", "e", "as_uint(as_uchar4($x).wzyx)", IS(reversed(t, x, 8)), of_32_bits},
      {"as_words", "pack", "e", "as_ulong(as_uint2($x).yx)", IS(rotated(t, x, 32)), of_64_bits}};
  for (Operation& row : rows) {
    row.needs = opencl_only;
  }
  return rows;
}

#define PACKED(name, operands, arguments, part, ...) \
  {name, "packed", operands, name arguments, [](const Operation::Operands& words) -> Result { return packed(part, words, IS(__VA_ARGS__)); }, of_uint32}
#define PACKED_1(name, ...) PACKED(name "2", "e", "($x)", int16, __VA_ARGS__), PACKED(name "4", "e", "($x)", int8, __VA_ARGS__)
#define PACKED_2(name, kind, ...) PACKED(name "2", "ee", "($x, $y)", kind##16, __VA_ARGS__), PACKED(name "4", "ee", "($x, $y)", kind##8, __VA_ARGS__)

Rows cuda_intrinsics() {
  Rows rows{
      {"__popc", "count", "e", "__popc($X)", IS(ones(t, x)), of_32_bits},
      {"__popcll", "count", "e", "__popcll($X)", IS(ones(t, x)), of_64_bits},
      {"__clz", "count", "e", "__clz($x)", IS(leading_zeros(t, x)), of_32_bits},
      {"__clzll", "count", "e", "__clzll($x)", IS(leading_zeros(t, x)), of_64_bits},
      {"__ffs", "count", "e", "__ffs($x)", IS(t.bits - leading_zeros(t, x & -x)), of_32_bits},
      {"__brev", "reverse", "e", "__brev($X)", IS(reversed(t, x, 1)), of_32_bits},
      {"__brevll", "reverse", "e", "__brevll($X)", IS(reversed(t, x, 1)), of_64_bits},
      {"__byte_perm", "pack", "eee", "__byte_perm($X, $Y, $Z & 0x7777)", IS(permuted(bits(t, y) << 32 | bits(t, x), z)), of_32_bits},
      {"__funnelshift_l", "rotate", "eee", "__funnelshift_l($x, $y, $z)", IS((y << 32 | x) << (z & 31) >> 32), of_uint32},
      {"__funnelshift_lc", "rotate", "eee", "__funnelshift_lc($x, $y, $z)", IS((y << 32 | x) << min<Integer>(z, 32) >> 32), of_uint32},
      {"__funnelshift_r", "rotate", "eee", "__funnelshift_r($x, $y, $z)", IS((y << 32 | x) >> (z & 31)), of_uint32},
      {"__funnelshift_rc", "rotate", "eee", "__funnelshift_rc($x, $y, $z)", IS((y << 32 | x) >> min<Integer>(z, 32)), of_uint32},
      {"__sad", "abs", "eee", "__sad($x, $y, $Z)", IS(magnitude(x - y) + z), of_int32},
      {"__usad", "abs", "eee", "__usad($x, $y, $z)", IS(magnitude(x - y) + z), of_uint32},
      {"__mul24", "multiply", "ee", "__mul24($x, $y)", IS(low_24(t, x) * low_24(t, y)), of_int32},
      {"__umul24", "multiply", "ee", "__umul24($x, $y)", IS(low_24(t, x) * low_24(t, y)), of_uint32},
      {"__mulhi", "high", "ee", "__mulhi($x, $y)", IS(x * y >> 32), of_int32},
      {"__umulhi", "high", "ee", "__umulhi($x, $y)", IS(x * y >> 32), of_uint32},
      {"__mul64hi", "high", "ee", "__mul64hi($x, $y)", IS(product(x, y) >> 64), of_int64},
      {"__umul64hi", "high", "ee", "__umul64hi($x, $y)", IS(product(x, y) >> 64), of_uint64},
      {"__rhadd", "average", "ee", "__rhadd($x, $y)", IS((x + y + 1) >> 1), of_int32},
      {"__uhadd", "average", "ee", "__uhadd($x, $y)", IS((x + y) >> 1), of_uint32},
      {"__dp4a", "dot", "eee", "__dp4a($x, $y, $z)", IS(dot(int8.as_integer(t.is_signed), x, y) + z), of_32_bits},
      {"__dp2a_lo", "dot", "eee", "__dp2a_lo($x, $y, $z)", IS(dot(int16.as_integer(t.is_signed), x, y) + z), of_32_bits},
      PACKED_1("__vabs", magnitude(x)), PACKED_1("__vabsss", saturated(t, magnitude(x))),
      PACKED_1("__vneg", -x), PACKED_1("__vnegss", saturated(t, -x)),
      PACKED_2("__vadd", uint, x + y), PACKED_2("__vsub", uint, x - y),
      PACKED_2("__vaddss", int, saturated(t, x + y)), PACKED_2("__vaddus", uint, saturated(t, x + y)),
      PACKED_2("__vsubss", int, saturated(t, x - y)), PACKED_2("__vsubus", uint, saturated(t, x - y)),
      PACKED_2("__vmaxs", int, max(x, y)), PACKED_2("__vminu", uint, min(x, y)),
      PACKED_2("__vabsdiffu", uint, magnitude(x - y)), PACKED_2("__vavgu", uint, (x + y + 1) >> 1),
      PACKED_2("__vcmpgts", int, x > y ? -1 : 0), PACKED_2("__vcmpeq", uint, x == y ? -1 : 0)};
  for (Operation& row : rows) {
    row.needs = "sm_70";
  }
  for (Operation row : Rows{
      {"__vimax_s32_relu", "minmax", "ee", "__vimax_s32_relu($x, $y)", IS(max({x, y, Integer{0}})), of_int32},
      {"__vimin3_s32_relu", "minmax", "eee", "__vimin3_s32_relu($x, $y, $z)", IS(max(min({x, y, z}), Integer{0})), of_int32},
      {"__viaddmax_s32", "minmax", "eee", "__viaddmax_s32($x, $y, $z)", IF(fits(t, x + y), max(x + y, z)), of_int32},
      {"__viaddmin_u32", "minmax", "eee", "__viaddmin_u32($x, $y, $z)", IF(fits(t, x + y), min(x + y, z)), of_uint32},
      PACKED("__vimax3_s16x2", "eee", "($x, $y, $z)", int16, max({x, y, z})),
      PACKED("__vimin3_u16x2", "eee", "($x, $y, $z)", uint16, min({x, y, z})),
      PACKED("__vimin_s16x2_relu", "ee", "($x, $y)", int16, max(min(x, y), Integer{0}))}) {
    row.needs = "NVRTC 12.0";
    rows.push_back(row);
  }
  return rows;
}
// clang-format on

}  // namespace

bool is_among(const Type& type, Types types) {
  const auto place = std::ranges::find(number_types, &type) - number_types.begin();
  return (types >> place & 1) != 0;
}

const std::vector<Operation>& operations() {
  static const Rows all = [] {
    Rows rows;
    for (const auto table : {integer_idioms, bit_idioms, exact_arithmetic, opencl_built_ins, cuda_intrinsics}) {
      std::ranges::copy(table(), std::back_inserter(rows));
    }
    return rows;
  }();
  return all;
}

Node operation(std::string_view name, Nodes operands, ValueType type) {
  const auto row = std::ranges::find(operations(), name, &Operation::name);
  if (row == operations().end()) throw std::logic_error("no operation is named " + std::string(name));
  return {Kind::operation, static_cast<Word>(row - operations().begin()), std::move(operands), type};
}

}  // namespace gpuassay::generator
