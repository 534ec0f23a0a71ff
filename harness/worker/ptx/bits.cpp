// The manual's "Logic and Shift Instructions", and those that count, find and move bits.

#include <algorithm>
#include <bit>

#include "ptx/forms.hpp"

namespace gpuassay::ptx {
namespace {

constexpr Slot field{Bank::b32, Role::field};
constexpr Word not_found = 0xffffffff;

bool bit_of(Word word, Word place) {
  return (word >> place & 1) != 0;
}

Out extract_field(const Type& type, const In& x) {
  if (x.b > 255 || x.c > 255) return Promise::undefined;
  if (x.c == 0) return 0;
  const Word top = type.bits - 1;
  const Word inside = x.b > top ? 0 : low_bits(std::min(x.c, top + 1 - x.b));
  const bool is_negative = type.is_signed && bit_of(x.a, std::min(x.b + x.c - 1, top));
  return (x.a >> std::min(x.b, top) & inside) | (is_negative ? ~inside : 0);
}

Out insert_field(const In& x) {
  if (x.c > 255 || x.d > 255) return Promise::undefined;
  if (x.c > 63) return x.b;
  const Word inside = low_bits(x.d) << x.c;
  return (x.a << x.c & inside) | (x.b & ~inside);
}

Word find_highest(const Type& type, Word word, bool as_shift) {
  const Word differing = type.integer(word) < 0 ? ~word & type.mask() : word;
  if (differing == 0) return not_found;
  return as_shift ? type.bits - std::bit_width(differing) : std::bit_width(differing) - 1;
}

Out find_nth_set(const In& x) {
  if (x.b > 31) return Promise::undefined;
  const Integer offset = int32.integer(x.c);
  if (offset == 0) return bit_of(x.a, x.b) ? x.b : not_found;
  if (offset == int32.lowest()) return Promise::unspecified;
  Integer left = offset < 0 ? -offset : offset;
  for (Word place = x.b; place<32; offset> 0 ? ++place : --place) {
    if (bit_of(x.a, place) && --left == 0) return place;
  }
  return not_found;
}

Word reversed(const Type& type, Word word) {
  Word result = 0;
  for (int place = 0; place < type.bits; ++place) {
    result = result << 1 | (word >> place & 1);
  }
  return result;
}

Word look_up(const In& x) {
  Word result = 0;
  for (Word row = 0; row < 8; ++row) {
    const Word where = (bit_of(row, 2) ? x.a : ~x.a) & (bit_of(row, 1) ? x.b : ~x.b) & (bit_of(row, 0) ? x.c : ~x.c);
    result |= bit_of(x.d, row) ? where : 0;
  }
  return result;
}

void add_logic(Table& table, const Type& type) {
  const Slot own = slot_of(type);
  const auto add = [&](const char* stem, std::vector<Slot> sources, std::function<Out(const In&)> compute) -> Form& {
    return table.add(stem, bits_suffix(type), type.bits, {own}, std::move(sources), std::move(compute));
  };
  add("and", {own, own}, [](const In& x) { return x.a & x.b; });
  add("or", {own, own}, [](const In& x) { return x.a | x.b; });
  add("xor", {own, own}, [](const In& x) { return x.a ^ x.b; });
  add("cnot", {own}, [](const In& x) { return x.a == 0; });
  add("not", {own}, [](const In& x) { return ~x.a; }).may_leave_bits = type.bits == 16;
  add("shl", {own, amount}, [](const In& x) { return x.b > 63 ? 0 : x.a << x.b; }).may_leave_bits = type.bits == 16;
  if (type.bits == 16) return;
  add("brev", {own}, [&type](const In& x) { return reversed(type, x.a); });
  add("bfi", {own, own, field, field}, insert_field);
  table.add("popc", bits_suffix(type), type.bits, {b32}, {own}, [](const In& x) { return std::popcount(x.a); });
  table.add("clz", bits_suffix(type), type.bits, {b32}, {own},
            [&type](const In& x) { return type.bits - std::bit_width(x.a); });
}

void add_signed_or_not(Table& table, const Type& type) {
  const Slot own = slot_of(type);
  const std::string suffix = suffix_of(type);
  table.add("shr", suffix, type.bits, {own}, {own, amount},
            [&type](const In& x) { return type.integer(x.a) >> std::min<Word>(x.b, 64); });
  if (type.bits == 16) return;
  table.add("bfe", suffix, type.bits, {own}, {own, field, field},
            [&type](const In& x) { return extract_field(type, x); });
  for (const bool as_shift : {false, true}) {
    table.add("bfind", (as_shift ? "shiftamt." : "") + suffix, type.bits, {b32}, {own},
              [&type, as_shift](const In& x) { return find_highest(type, x.a, as_shift); });
  }
}

void add_clamping_or_not(Table& table, bool clamps) {
  const std::string mode = clamps ? "clamp." : "wrap.";
  const auto count = [clamps](Word word) { return clamps ? std::min<Word>(word, 32) : word % 32; };
  table.add("shf.l", mode + "b32", 32, {b32}, {b32, b32, amount},
            [=](const In& x) { return (x.b << 32 | x.a) << count(x.c) >> 32; });
  table.add("shf.r", mode + "b32", 32, {b32}, {b32, b32, amount},
            [=](const In& x) { return (x.b << 32 | x.a) >> count(x.c); });
  const auto mask = [=](const In& x) { return low_bits(count(x.b)) << count(x.a); };
  table.add("bmsk", mode + "b32", 32, {b32}, {amount, amount}, mask).architecture = 70;
  for (const Type* type : {&int32, &uint32}) {
    const auto extend = [=](const In& x) { return extract_field(*type, {.a = x.a, .c = count(x.b)}); };
    table.add("szext", mode + suffix_of(*type), 32, {b32}, {b32, amount}, extend).architecture = 70;
  }
}

void add_permutations(Table& table) {
  // Each gives the number of the byte that goes to a place, and 8 more for its sign.
  using Choice = Word (*)(Word control, Word place);
  const std::array<std::pair<std::string, Choice>, 7> modes{
      {{"", [](Word control, Word place) { return control >> (4 * place) & 15; }},
       {".f4e", [](Word control, Word place) { return control % 4 + place; }},
       {".b4e", [](Word control, Word place) { return (control % 4 - place) % 8; }},
       {".rc8", [](Word control, Word /*place*/) { return control % 4; }},
       {".ecl", [](Word control, Word place) { return std::max(control % 4, place); }},
       {".ecr", [](Word control, Word place) { return std::min(control % 4, place); }},
       {".rc16", [](Word control, Word place) { return control % 2 * 2 + place % 2; }}}};
  for (const auto& [mode, choose] : modes) {
    Form& form = table.add("prmt", "b32" + mode, 32, {b32}, {b32, b32, b32}, [choose = choose](const In& x) {
      Word result = 0;
      for (Word place = 0; place < 4; ++place) {
        const Word choice = choose(x.c, place);
        const Word byte = (x.b << 32 | x.a) >> (8 * (choice % 8)) & 255;
        result |= (choice < 8 ? byte : byte / 128 * 255) << (8 * place);
      }
      return result;
    });
    if (!mode.empty()) form.word = "prmt.mode.32";
  }
}

}  // namespace

void add_bit_forms(Table& table) {
  for (const Type* type : bit_types) {
    add_logic(table, *type);
  }
  for (const Type* type : register_types) {
    add_signed_or_not(table, *type);
  }
  add_clamping_or_not(table, true);
  add_clamping_or_not(table, false);
  add_permutations(table);
  table.add("lop3", "b32", 32, {b32}, {b32, b32, b32, {Bank::b32, Role::table}}, look_up);
  table.add("fns", "b32", 32, {b32}, {b32, {Bank::b32, Role::position}, amount}, find_nth_set);
}

}  // namespace gpuassay::ptx
