#include "launches/judgement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "support/text.hpp"

namespace gpuassay::launches {

using launch::Expected;
using launch::Memory;

std::string Judgement::describe(const launch::Wrong& wrong) const {
  const Memory& memory = launch_.memories[wrong.memory];
  const Expected expected = memory.promise(wrong.promise);
  if (!wording_.subject && *expected.type == *memory.type && memory.is_unwritten(wrong.actual))
    return fmt::format("{}[{}] was never written, and should be {}", memory.name, expected.index,
                       expected.type->text(expected.type->word(expected.exact)));
  const std::string subject =
      wording_.subject ? wording_.subject(expected.index) : fmt::format("{}[{}]", memory.name, expected.index);
  return subject + " " + expected.describe_miss(wrong.actual);
}

std::string Judgement::describe(const launch::Stray& stray) const {
  return fmt::format("{} guard bytes {} the buffer {} were overwritten", stray.bytes,
                     stray.is_before ? "before" : "after", launch_.memories[stray.memory].name);
}

std::string Judgement::describe_printed() const {
  const auto quoted = [](const std::optional<std::string>& text) {
    return support::replaced(support::shortened(text.value_or(""), 4 * KiB), "\n", "\\n");
  };
  return fmt::format(R"({} prints "{}", expected "{}")", wording_.printer, quoted(misses_.printed),
                     quoted(launch_.printed));
}

std::string Judgement::message() const {
  if (misses_.printed) return describe_printed();
  std::string stray = misses_.strays.empty() ? "" : describe(misses_.strays.front());
  if (misses_.wrong.empty()) return stray;
  std::size_t promises = 0;
  for (const Memory& memory : launch_.memories) {
    promises += memory.promises();
  }
  return describe(misses_.wrong.front()) +
         (misses_.count > 1 ? fmt::format("; {} of {} results are wrong", misses_.count, promises) : "") +
         (stray.empty() ? "" : "; " + stray);
}

WrongElement Judgement::traits_of(const launch::Wrong& wrong, const Comparison& comparison) const {
  const Expected expected = launch_.memories[wrong.memory].promise(wrong.promise);
  const launch::Type& type = *expected.type;
  const bool is_unwritten = type.bits > 8 && wrong.actual == (launch::poison & type.mask());
  // What overflows or underflows is told by what it rounds to.
  const launch::Real rounded = type.is_float() ? type.rounded(expected.exact) : expected.exact;
  const bool is_ordinary = std::isfinite(rounded) && rounded != 0;
  WrongElement element = comparison.describe(expected.index, is_ordinary ? expected.exact : rounded,
                                             typed(type, wrong.actual), is_unwritten);
  if (wording_.add_traits) wording_.add_traits(expected.index, element);
  return element;
}

void Judgement::add_to(MissTally& tally) const {
  if (misses_.printed) tally.add_other(describe_printed());
  std::map<std::size_t, Comparison> comparisons;
  for (const launch::Wrong& wrong : misses_.wrong) {
    const Memory& memory = launch_.memories[wrong.memory];
    if (!comparisons.contains(wrong.memory)) {
      comparisons.try_emplace(wrong.memory, memory.promises(),
                              std::ranges::count(misses_.wrong, wrong.memory, &launch::Wrong::memory),
                              [&](std::size_t number) { return memory.promise(number).exact; });
    }
    tally.add([&] { return traits_of(wrong, comparisons.at(wrong.memory)); }, [&] { return describe(wrong); });
  }
  for (const launch::Stray& stray : misses_.strays) {
    tally.add([] { return WrongElement{{{"got", "stray"}}}; }, [&] { return describe(stray); });
  }
}

void Judgement::keep_only(const std::string& example) {
  const auto is_other = [&](const std::string& text) {
    return support::first_line(text, MissTally::example_bytes) != example;
  };
  if (misses_.printed && is_other(describe_printed())) misses_.printed.reset();
  std::erase_if(misses_.strays, [&](const launch::Stray& stray) { return is_other(describe(stray)); });
  std::erase_if(misses_.wrong, [&](const launch::Wrong& wrong) { return is_other(describe(wrong)); });
  misses_.count = misses_.wrong.size();
}

}  // namespace gpuassay::launches
