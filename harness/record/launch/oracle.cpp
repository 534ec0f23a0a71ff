#include "launch/oracle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpuassay::numbers {

bool Expected::admits(Word word) const {
  word &= type->mask();
  return std::ranges::any_of(ranges, [&](const Range& range) { return range.low <= word && word <= range.high; });
}

void Expected::merge(const Expected& other) {
  for (const Range& range : other.ranges) {
    const auto holds = [&](const Range& own) { return own.low <= range.low && range.high <= own.high; };
    if (std::ranges::none_of(ranges, holds)) ranges.push_back(range);
  }
}

void Expected::exclude(Word word) {
  for (const auto& [low, high] : std::exchange(ranges, {})) {
    if (low < word) ranges.push_back({low, std::min(high, word - 1)});
    if (high > word) ranges.push_back({std::max(low, word + 1), high});
  }
}

std::string Expected::describe_miss(Word actual) const {
  std::string text = fmt::format("gives {}, expected {}", type->text(actual), type->text(type->word(exact)));
  const Real error = std::abs(type->value(actual) - exact);
  if (!type->is_float() || !std::isfinite(error) || error == 0) return text;
  const Real ulp = type->ulp(exact);
  return fmt::format(
      "{}: an error of {:.3g} ULP, where {}", text, error / ulp,
      tolerance == 0 ? "it must be correctly rounded" : fmt::format("{:.3g} is allowed", tolerance / ulp));
}

Expected exactly(const Type& type, Word word, std::size_t index) {
  word &= type.mask();
  return {&type, {{word, word}}, type.value(word), 0, index};
}

Expected near(const Type& type, Real exact, Real tolerance, Rounding rounding, bool may_flush) {
  if (!type.is_float()) return exactly(type, type.word(exact));
  const Word sign = type.sign_bit();
  if (std::isnan(exact))
    return {&type, {{type.infinity() + 1, sign - 1}, {(sign | type.infinity()) + 1, type.mask()}}, exact};
  const Word rounded = type.word(exact, rounding);
  Expected allowed{&type, {{rounded, rounded}}, exact, tolerance};
  if (std::isinf(exact)) return allowed;

  // For measuring errors, an infinity stands where the next power of two would.
  const Real overflow = 4 / type.smallest_normal();
  const auto allow_side = [&](Word side, Real least, Real most) {
    if (most < 0) return;
    const Word low = type.word(least > 0 ? least : 0, Rounding::up);
    const Word high = most >= overflow ? type.infinity() : type.word(std::abs(most), Rounding::down);
    if (low <= high) allowed.ranges.push_back({side | low, side | high});
  };
  if (tolerance > 0) {
    allow_side(0, exact - tolerance, exact + tolerance);
    allow_side(sign, -exact - tolerance, tolerance - exact);
  }
  if (may_flush && exact != 0 && std::abs(exact) - tolerance < type.smallest_normal())
    allowed.merge({&type, {{0, 0}, {sign, sign}}});
  return allowed;
}

}  // namespace gpuassay::numbers
