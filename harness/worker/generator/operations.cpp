// What generated programs compute with. A change here changes which program has which number.

#include "generator/operations.hpp"

#include <algorithm>
#include <bit>

namespace gpuassay::generator {
namespace {

using Result = std::optional<Integer>;
using std::max, std::min;

Integer bits(const Type& type, Integer value) {
  return static_cast<Word>(value) & type.mask();
}

Integer product(Integer x, Integer y) {
  __extension__ using Unsigned = unsigned __int128;
  return static_cast<Integer>(static_cast<Unsigned>(x) * static_cast<Unsigned>(y));
}

Integer as_short(Integer value) {
  return convert(kernel_checks::int16, value);
}

bool can_shift(const Type& type, Integer distance) {
  return distance >= 0 && distance < type.bits;
}

bool can_divide(const Type& type, Integer x, Integer y) {
  return y != 0 && (y != -1 || x != type.lowest());
}

}  // namespace

// clang-format off
#define IF(condition, ...) [](const Operation::Operands& operands) -> Result { \
    [[maybe_unused]] const auto& [x, y, z, t] = operands; return (condition) ? Result(__VA_ARGS__) : std::nullopt; }
#define IS(...) IF(true, __VA_ARGS__)

const std::vector<Operation>& operations() {
  static const std::vector<Operation> all{
      {"add", "add", "ee", "$X + $Y", IS(x + y)},
      {"subtract", "subtract", "ee", "$X - $Y", IS(x - y)},
      {"multiply", "multiply", "ee", "$X * $Y", IS(product(x, y))},
      {"and", "logic", "ee", "$x & $y", IS(x & y)},
      {"or", "logic", "ee", "$x | $y", IS(x | y)},
      {"xor", "logic", "ee", "$x ^ $y", IS(x ^ y)},
      {"min", "minmax", "ee", "min($x, $y)", IS(min(x, y))},
      {"max", "minmax", "ee", "max($x, $y)", IS(max(x, y))},
      {"least", "minmax", "rr", "$x < $y ? $x : $y", IS(min(x, y))},
      {"clamp", "minmax", "eee", "min(max($x, $y), $z)", IS(min(max(x, y), z))},
      {"greatest_of_three", "minmax", "eee", "max($x, max($y, $z))", IS(max({x, y, z}))},
      {"negate", "negate", "e", "0 - $X", IS(-x)},
      {"abs", "abs", "r", "$x < 0 ? 0 - $X : $X", IS(x < 0 ? -x : x)},
      {"distance", "abs", "rr", "$x > $y ? $X - $Y : $Y - $X", IS(x > y ? x - y : y - x)},
      {"complement", "logic", "e", "~$X", IS(~x)},
      {"multiply_add", "multiply", "eee", "$X * $Y + $Z", IS(bits(t, product(x, y)) + z)},
      // These two cannot overflow, so a compiler may assume that they do not.
      {"short_difference", "subtract", "ee", "(short)$x - (short)$y", IS(as_short(x) - as_short(y))},
      {"short_product", "multiply", "ee", "(short)$x * (short)$y", IS(as_short(x) * as_short(y))},
      {"convert", "convert", "e", "$x", IS(x)},
      {"less", "compare", "ee", "$x < $y", IS(x < y)},
      {"at_least", "compare", "ee", "$x >= $y", IS(x >= y)},
      {"equal", "compare", "ee", "$x == $y", IS(x == y)},
      {"unequal", "compare", "ee", "$x != $y", IS(x != y)},
      {"negative", "compare", "e", "$x < 0", IS(x < 0)},
      {"both", "compare", "ee", "$x != 0 && $y != 0", IS(x != 0 && y != 0)},
      {"either", "compare", "ee", "$x == 0 || $y != 0", IS(x == 0 || y != 0)},
      {"select", "select", "eee", "$x != 0 ? $y : $z", IS(x != 0 ? y : z)},
      {"select_by_sign", "select", "eee", "$x < 0 ? $y : $z", IS(x < 0 ? y : z)},
      {"carry", "carry", "re", "($U)($X + $Y) < ($U)$x", IS(bits(t, x + y) < bits(t, x))},
      {"saturated_sum", "saturate", "rr", "($U)($X + $Y) < ($U)$x ? ~(ulong)0 : $X + $Y", IS(min(bits(t, x) + bits(t, y), Integer{t.mask()}))},
      {"saturated_difference", "saturate", "rr", "$x > $y ? $X - $Y : 0", IS(max(x - y, Integer{0}))},
      {"saturated_byte", "saturate", "r", "$x < 0 ? 0 : $x > 127 ? 127 : $x", IS(std::clamp<Integer>(x, 0, 127))},
      {"average", "shift", "rr", "($x & $y) + (($x ^ $y) >> 1)", IS((x + y) >> 1)},
      {"shift_left", "shift", "es", "$X << $y", IF(can_shift(t, y), bits(t, x) << y)},
      {"shift_right", "shift", "es", "$x >> $y", IF(can_shift(t, y), x >> y)},
      {"field", "field", "ess", "($T)($X << $y) >> $z", IF(can_shift(t, y) && can_shift(t, z), convert(t, bits(t, x) << y) >> z)},
      {"byte", "field", "es", "($x >> $y) & 0xFF", IF(can_shift(t, y), (x >> y) & 0xFF)},
      {"insert", "field", "eer", "($X & ~$Z) | ($Y & $Z)", IS((x & ~z) | (y & z))},
      {"rotate", "rotate", "rs", "$X << $y | ($U)$x >> ($B - $y) % $B", IF(can_shift(t, y), bits(t, x) << y | bits(t, x) >> (t.bits - y) % t.bits)},
      {"divide", "divide", "ed", "$x / $y", IF(can_divide(t, x, y), x / y)},
      {"remainder", "divide", "ed", "$x % $y", IF(can_divide(t, x, y), x % y)},
      {"high_product", "high", "ee", "(ulong)$x * (ulong)$y >> $B", IS(product(x, y) >> 32), {}, 32},
      {"long_high_product", "high", "ee", "mul_hi($X, $Y)", IS(product(bits(t, x), bits(t, y)) >> 64), "__umul64hi($X, $Y)", 64},
      {"ones", "count", "e", "popcount((uint)$x)", IS(std::popcount(static_cast<std::uint32_t>(x))), "__popc((uint)$x)"},
      {"leading_zeros", "count", "e", "clz((uint)$x)", IS(std::countl_zero(static_cast<std::uint32_t>(x))), "__clz((int)$x)"},
      // Each float holds its result exactly, whether or not it is fused or its denormals are flushed.
      {"float_product", "float", "eee", "(int)((float)(short)$x * (float)(uchar)$y - (float)(short)$z)", IS(as_short(x) * (y & 0xFF) - as_short(z))},
      {"float_floor", "float", "e", "(int)floor((float)(short)$x * 0.25f)", IS(as_short(x) >> 2)},
      {"float_least", "float", "ee", "(int)fmin(fabs((float)(short)$x), -(float)(short)$y)", IS(min(max(as_short(x), -as_short(x)), -as_short(y)))},
      {"float_less", "float", "ee", "(float)(short)$x + 0.5f < (float)(short)$y", IS(as_short(x) < as_short(y))}};
  return all;
}
// clang-format on

Word find_operation(std::string_view name) {
  return std::ranges::find(operations(), name, &Operation::name) - operations().begin();
}

}  // namespace gpuassay::generator
