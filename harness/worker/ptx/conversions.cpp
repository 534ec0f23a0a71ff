// The manual's `cvt`.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ptx/forms.hpp"

namespace gpuassay::ptx {
namespace {

constexpr std::array float_types{&float32, &float64, &float16};

Real whole(Real value, Rounding rounding) {
  const std::array choices{std::nearbyint(value), std::trunc(value), std::ceil(value), std::floor(value)};
  return choices.at(static_cast<std::size_t>(rounding));
}

void add(Table& table, const std::string& modifier, const Type& to, const Type& from, std::string word,
         std::function<Out(const In&)> compute) {
  const std::string suffixes = fmt::format("{}{}.{}", modifier, suffix_of(to), suffix_of(from));
  const Slot source{slot_of(from).bank, from.is_float() ? Role::real : Role::held};
  Form& form = table.add("cvt", suffixes, to.bits, {slot_of(to)}, {source}, std::move(compute));
  form.word = std::move(word);
  form.cuts_bits = true;
}

// A register that is wider than the type is cut as it is read, and filled by the type's sign as it is written.
void add_between_integers(Table& table, const Type& to, const Type& from) {
  if (to.bits != from.bits) {
    const int narrowest = std::min(to.bits, from.bits);
    add(table, "", to, from, fmt::format("cvt.{}", narrowest == 32 ? 64 : narrowest),
        [&to, &from](const In& x) { return part_of(to, static_cast<Word>(part_of(from, x.a, 0)), 0); });
  }
  if (to.lowest() > from.lowest() || to.highest() < from.highest()) {
    add(table, "sat.", to, from, from.bits == 64 ? "cvt.sat.64" : "cvt.sat.32",
        [&to, &from](const In& x) { return saturated(to, part_of(from, x.a, 0)); });
  }
}

void add_with_integer(Table& table, const Type& real, const Type& integer, Rounding rounding) {
  add(table, suffix_of(rounding) + ".", real, integer, "cvt.to." + suffix_of(real),
      [&real, &integer, rounding](const In& x) {
        return float_result(real, static_cast<Real>(part_of(integer, x.a, 0)), rounding);
      });
  add(table, suffix_of(rounding) + "i.", integer, real, "cvt.from." + suffix_of(real),
      [&real, &integer, rounding](const In& x) -> Out {
        const Real value = whole(real.value(x.a), rounding);
        if (std::isnan(value)) return Promise::unspecified;
        return static_cast<Integer>(
            std::clamp(value, static_cast<Real>(integer.lowest()), static_cast<Real>(integer.highest())));
      });
}

void add_between_floats(Table& table, const Type& to, const Type& from, Rounding rounding) {
  if (to == from) {
    add(table, suffix_of(rounding) + "i.", to, from, "cvt.whole." + suffix_of(to),
        [&to, rounding](const In& x) { return float_result(to, whole(to.value(x.a), rounding)); });
  } else if (to.bits < from.bits || rounding == Rounding::nearest) {
    add(table, to.bits < from.bits ? suffix_of(rounding) + "." : "", to, from, "cvt.floats",
        [&to, &from, rounding](const In& x) { return float_result(to, from.value(x.a), rounding); });
  }
}

}  // namespace

void add_conversions(Table& table) {
  for (const Type* to : integer_types) {
    for (const Type* from : integer_types) {
      add_between_integers(table, *to, *from);
    }
  }
  for (const Type* real : float_types) {
    for (const Rounding rounding : roundings) {
      for (const Type* integer : integer_types) {
        add_with_integer(table, *real, *integer, rounding);
      }
      for (const Type* from : float_types) {
        add_between_floats(table, *real, *from, rounding);
      }
    }
  }
}

}  // namespace gpuassay::ptx
