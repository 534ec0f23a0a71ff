// The manual's "Comparison and Selection Instructions", and logic on predicates.

#include <fmt/core.h>

#include <cmath>

#include "ptx/forms.hpp"

namespace gpuassay::ptx {
namespace {

struct Comparison {
  std::string name;
  bool if_less;
  bool if_equal;
  bool if_greater;
  bool if_unordered = false;

  // A Real holds every integer of 64 bits.
  bool holds(const Type& type, const In& x) const {
    const Real a = type.value(x.a);
    const Real b = type.value(x.b);
    return a < b ? if_less : a == b ? if_equal : a > b ? if_greater : if_unordered;
  }
};

const std::array<Comparison, 6> comparisons{{{"eq", false, true, false},
                                             {"ne", true, false, true},
                                             {"lt", true, false, false},
                                             {"le", true, true, false},
                                             {"gt", false, false, true},
                                             {"ge", false, true, true}}};

using Connective = bool (*)(bool a, bool b);

const std::array<std::pair<const char*, Connective>, 3> connectives{{{"and", [](bool a, bool b) { return a && b; }},
                                                                     {"or", [](bool a, bool b) { return a || b; }},
                                                                     {"xor", [](bool a, bool b) { return a != b; }}}};

void add_comparison(Table& table, const Type& type, const Comparison& comparison) {
  const Slot own = slot_of(type);
  const std::string kind = type.is_float() ? suffix_of(type) : std::to_string(type.bits);
  const std::string suffixes = comparison.name + "." + suffix_of(type);
  const auto holds = [&type, comparison](const In& x) { return comparison.holds(type, x); };
  table.add("setp", suffixes, type.bits, {truth}, {own, own}, holds).word = "setp." + kind;
  const auto all_or_none = [holds](const In& x) { return holds(x) ? -1 : 0; };
  table.add("set", comparison.name + ".u32." + suffix_of(type), type.bits, {b32}, {own, own}, all_or_none).word =
      "set." + kind;
  for (const auto& [name, connect] : connectives) {
    const auto both = [holds, connect = connect](const In& x) {
      return Out(connect(holds(x), x.c != 0), connect(!holds(x), x.c != 0));
    };
    Form& form = table.add("setp", fmt::format("{}.{}.{}", comparison.name, name, suffix_of(type)), type.bits,
                           {truth, truth}, {own, own, truth}, both);
    form.word = "setp.both." + kind;
    form.pattern = "$|$, $, $, $";
  }
}

}  // namespace

void add_predicate_forms(Table& table) {
  for (const Comparison& comparison : comparisons) {
    for (const Type* type : register_types) {
      add_comparison(table, *type, comparison);
    }
    for (const Type* type : {&float32, &float64}) {
      add_comparison(table, *type, comparison);
      add_comparison(table, *type,
                     {comparison.name + "u", comparison.if_less, comparison.if_equal, comparison.if_greater, true});
    }
  }
  for (const Type* type : bit_types) {
    const Slot own = slot_of(*type);
    table.add("selp", bits_suffix(*type), type->bits, {own}, {own, own, truth},
              [](const In& x) { return x.c != 0 ? x.a : x.b; });
    table.add("slct", bits_suffix(*type) + ".s32", type->bits, {own}, {own, own, b32},
              [](const In& x) { return int32.integer(x.c) >= 0 ? x.a : x.b; });
  }
  for (const auto& [name, connect] : connectives) {
    const auto compute = [connect = connect](const In& x) { return connect(x.a != 0, x.b != 0); };
    table.add(name, "pred", 1, {truth}, {truth, truth}, compute).word = "logic.pred";
  }
  table.add("not", "pred", 1, {truth}, {truth}, [](const In& x) { return x.a == 0; }).word = "logic.pred";
}

}  // namespace gpuassay::ptx
