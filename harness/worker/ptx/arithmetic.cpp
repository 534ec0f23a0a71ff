// The manual's "Integer Arithmetic Instructions" and "Extended-Precision Integer Arithmetic Instructions".

#include <algorithm>

#include "ptx/forms.hpp"

namespace gpuassay::ptx {
namespace {

__extension__ using Product = unsigned __int128;

Integer magnitude(Integer value) {
  return value < 0 ? -value : value;
}

Word high_half(const Type& type, const In& x) {
  const Product product = static_cast<Product>(type.integer(x.a)) * static_cast<Product>(type.integer(x.b));
  return static_cast<Word>(product >> type.bits) & type.mask();
}

// The manual leaves it to the machine which way a negative quotient is rounded.
Out divide(const Type& type, const In& x, bool gives_remainder) {
  const Integer a = type.integer(x.a);
  const Integer b = type.integer(x.b);
  if (b == 0 || a / b > type.highest() || ((a < 0 || b < 0) && a % b != 0)) return Promise::unspecified;
  return gives_remainder ? a % b : a / b;
}

void add_wrapping(Table& table, const Type& type) {
  const std::size_t first = table.rows.size();
  table.add("add", type, 2, [](const In& x) { return x.a + x.b; });
  table.add("sub", type, 2, [](const In& x) { return x.a - x.b; });
  table.add("mul.lo", type, 2, [](const In& x) { return x.a * x.b; });
  table.add("mad.lo", type, 3, [](const In& x) { return x.a * x.b + x.c; });
  table.add("mad.hi", type, 3, [&type](const In& x) { return high_half(type, x) + x.c; });
  table.add("sad", type, 3, [&type](const In& x) { return magnitude(type.integer(x.a) - type.integer(x.b)) + x.c; });
  if (type.is_signed) {
    table.add("neg", type, 1, [](const In& x) { return 0 - x.a; });
    table.add("abs", type, 1, [&type](const In& x) { return magnitude(type.integer(x.a)); });
  }
  for (std::size_t row = first; row < table.rows.size(); ++row) {
    table.rows[row].may_leave_bits = type.bits == 16;
  }
}

void add_fitting(Table& table, const Type& type) {
  table.add("mul.hi", type, 2, [&type](const In& x) { return high_half(type, x); });
  table.add("min", type, 2, [&type](const In& x) { return std::min(type.integer(x.a), type.integer(x.b)); });
  table.add("max", type, 2, [&type](const In& x) { return std::max(type.integer(x.a), type.integer(x.b)); });
  table.add("div", type, 2, [&type](const In& x) { return divide(type, x, false); });
  table.add("rem", type, 2, [&type](const In& x) { return divide(type, x, true); });
  if (type.bits == 64) return;
  const Slot own = slot_of(type);
  const Slot wide = type.bits == 16 ? b32 : b64;
  const auto product = [&type](const In& x) { return type.integer(x.a) * type.integer(x.b) + x.c; };
  table.add("mul.wide", suffix_of(type), type.bits, {wide}, {own, own}, product);
  table.add("mad.wide", suffix_of(type), type.bits, {wide}, {own, own, wide}, product);
}

void add_saturating(Table& table) {
  const auto of = [](Word word) { return int32.integer(word); };
  table.add("add.sat", int32, 2, [=](const In& x) { return saturated(int32, of(x.a) + of(x.b)); });
  table.add("sub.sat", int32, 2, [=](const In& x) { return saturated(int32, of(x.a) - of(x.b)); });
  table.add("mad.hi.sat", int32, 3, [=](const In& x) { return saturated(int32, of(high_half(int32, x)) + of(x.c)); });
  const auto least = [=](const In& x) { return std::max<Integer>(std::min(of(x.a), of(x.b)), 0); };
  const auto greatest = [=](const In& x) { return std::max<Integer>(std::max(of(x.a), of(x.b)), 0); };
  table.add("min.relu", int32, 2, least).architecture = 90;
  table.add("max.relu", int32, 2, greatest).architecture = 90;
}

// The manual speaks of 24-bit values only, and not of what becomes of other bits.
void add_24_bit_products(Table& table, const Type& type) {
  const Slot factor{Bank::b32, type.is_signed ? Role::signed_24 : Role::unsigned_24};
  const auto compute = [&type](int shift, bool saturates) {
    return [&type, shift, saturates](const In& x) -> Out {
      const Integer a = type.integer(x.a);
      const Integer b = type.integer(x.b);
      if (saturated(type, a * 256) != a * 256 || saturated(type, b * 256) != b * 256) return Promise::unspecified;
      const Integer sum = (a * b >> shift) + type.integer(x.c);
      return saturates ? saturated(type, sum) : sum;
    };
  };
  for (const int shift : {0, 16}) {
    const std::string suffixes = (shift == 0 ? "lo." : "hi.") + suffix_of(type);
    table.add("mul24", suffixes, 32, {b32}, {factor, factor}, compute(shift, false));
    table.add("mad24", suffixes, 32, {b32}, {factor, factor, b32}, compute(shift, false));
  }
  if (type.is_signed) table.add("mad24", "hi.sat.s32", 32, {b32}, {factor, factor, b32}, compute(16, true));
}

void add_carrying(Table& table, const Type& type) {
  struct Row {
    std::string stem;
    std::string half;
    std::size_t sources;
    Flag flag;
    std::function<Integer(const In&)> exact;
  };
  const std::array<Row, 4> rows{
      {{"add", "", 2, Flag::carry, [](const In& x) { return Integer{x.a} + x.b + x.carry; }},
       {"sub", "", 2, Flag::borrow, [](const In& x) { return Integer{x.a} - x.b - x.carry; }},
       {"mad", ".lo", 3, Flag::carry,
        [&type](const In& x) { return Integer{x.a * x.b & type.mask()} + x.c + x.carry; }},
       {"mad", ".hi", 3, Flag::carry, [&type](const In& x) { return Integer{high_half(type, x)} + x.c + x.carry; }}}};
  for (const Row& row : rows) {
    for (const auto& [takes, gives] : {std::pair{false, true}, {true, false}, {true, true}}) {
      const std::string stem = row.stem + (takes ? "c" : "");
      Form& form =
          table.add(stem + row.half + (gives ? ".cc" : ""), type, row.sources, [exact = row.exact, &type](const In& x) {
            const Integer sum = exact(x);
            return Out(sum, sum >> type.bits != 0);
          });
      form.word = stem + (takes ? "." : ".cc.") + std::to_string(type.bits);
      form.takes = takes ? row.flag : Flag::none;
      form.gives = gives ? row.flag : Flag::none;
    }
  }
}

}  // namespace

void add_arithmetic(Table& table) {
  for (const Type* type : register_types) {
    add_wrapping(table, *type);
    add_fitting(table, *type);
    if (type->bits == 32) add_24_bit_products(table, *type);
    if (type->bits >= 32) add_carrying(table, *type);
  }
  add_saturating(table);
}

}  // namespace gpuassay::ptx
