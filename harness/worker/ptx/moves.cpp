// Where values come from and go to, and control flow. Those forms that nearly every program has have no word.

#include "launch/launch.hpp"
#include "ptx/dice.hpp"
#include "ptx/forms.hpp"

namespace gpuassay::ptx {
namespace {

constexpr Slot offset{Bank::b32, Role::offset};
constexpr Slot label{Bank::b32, Role::label};

void add_load(Table& table, const Type& type, bool is_uniform) {
  const auto compute = [&type, is_uniform](const In& x) -> Out {
    const std::size_t bytes = type.bits / 8;
    if (x.a % bytes != 0 || x.a + bytes > input_bytes) return Promise::undefined;
    return type.integer(launch::word_at(inputs(), (is_uniform ? all_threads : x.thread) * input_bytes + x.a, bytes));
  };
  table.rows.push_back({.name = (is_uniform ? "ld.param." : "ld.global.") + suffix_of(type),
                        .word = is_uniform       ? "uniform"
                                : type.bits < 32 ? "ld.narrow"
                                                 : "",
                        .results = {type.bits == 64 ? b64 : b32},
                        .sources = {offset},
                        .compute = compute,
                        .pattern = is_uniform ? "$, [uniform+$]" : "$, [%in+$]",
                        .effect = Effect::load});
}

void add_special_register(Table& table, const std::string& name, Word (*value)(std::size_t thread)) {
  const auto compute = [value](const In& x) { return value(x.thread); };
  table.rows.push_back({"mov.u32", "special", {b32}, {}, compute, "$, %" + name, Effect::load});
}

void add_halves(Table& table, const Type& whole, const Type& half) {
  const Slot part{slot_of(half).bank, Role::held};
  const std::string name = "mov." + bits_suffix(whole);
  const std::string bits = std::to_string(whole.bits);
  const auto pack = [&half](const In& x) { return x.b << half.bits | x.a; };
  const auto unpack = [&half](const In& x) { return Out(x.a, x.a >> half.bits); };
  table.rows.push_back({name, "pack." + bits, {slot_of(whole)}, {part, part}, pack, "$, {$, $}"});
  table.rows.push_back(
      {name, "unpack." + bits, {part, part}, {{slot_of(whole).bank, Role::held}}, unpack, "{$, $}, $"});
}

}  // namespace

// Some words are near others of their thread, so that comparisons come out both ways.
const std::string& inputs() {
  static const std::string bytes = [] {
    Dice dice(0);
    std::string made;
    for (std::size_t place = 0; place < (all_threads + 1) * input_bytes; place += 8) {
      Word word = dice.number(64);
      if (dice.chance(0.7)) word = word << 32 >> 32 | dice.number(32) << 32;
      if (dice.chance(0.7)) word = word >> 32 << 32 | dice.number(32);
      if (place % input_bytes > 0 && dice.chance(0.15)) {
        word = launch::word_at(made, place - 8 * dice.between(1, place % input_bytes / 8), 8);
        word += dice.between(0, 2) - 1;
      }
      launch::append_word(made, word, 8);
    }
    return made;
  }();
  return bytes;
}

void add_moves(Table& table) {
  const auto same = [](const In& x) { return x.a; };
  for (const Type* type : bit_types) {
    table.rows.push_back({"mov." + bits_suffix(*type), "", {slot_of(*type)}, {slot_of(*type)}, same});
  }
  table.rows.push_back({"mov.pred", "", {truth}, {truth}, same});
  for (const Type* type : {&uint32, &uint64, &int16, &uint16, &int8, &uint8}) {
    add_load(table, *type, false);
    add_load(table, *type, true);
  }
  add_special_register(table, "tid.x", [](std::size_t thread) -> Word { return thread % block_size; });
  add_special_register(table, "ntid.x", [](std::size_t /*thread*/) -> Word { return block_size; });
  add_special_register(table, "ctaid.x", [](std::size_t thread) -> Word { return thread / block_size; });
  add_special_register(table, "laneid", [](std::size_t thread) -> Word { return thread % warp_size; });
  add_special_register(table, "lanemask_lt", [](std::size_t thread) { return low_bits(thread % warp_size); });
  add_halves(table, uint64, uint32);
  add_halves(table, uint32, uint16);
  table.rows.push_back({"st.global.u32", "", {}, {offset, held32}, {}, "[%out+$], $", Effect::store});
  table.rows.push_back({"st.global.u64", "", {}, {offset, {Bank::b64, Role::held}}, {}, "[%out+$], $", Effect::store});
  table.rows.push_back({"bra", "", {}, {label}, {}, "L$", Effect::branch});
  table.rows.push_back({"", "", {}, {label}, {}, "L$:", Effect::label});
  table.rows.push_back({"ret", "return", {}, {}, {}, "", Effect::leave});
}

}  // namespace gpuassay::ptx
