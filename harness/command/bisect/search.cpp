#include "bisect/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "support/terminal.hpp"
#include "support/text.hpp"

namespace gpuassay::bisect {
namespace {

using Kind = Regression::Kind;

// A commit is bad from half of the regression on, which leaves noise the most room on either side.
constexpr double bad_share = 0.5;
// A commit that brings less of it than this is not its cause.
constexpr double culprits_share = 0.25;
// A commit that is this near to an end may be just as that end is.
constexpr double end_share = 1.0 / 6;
// A failure or a peak must show so many times out of as many.
constexpr int tries = 3;
constexpr std::size_t most_listed = 20;

std::string cannot_tell(const std::string& reason) {
  return "Cannot tell: " + reason;
}

}  // namespace

Answer Search::run(const Commit& bad) {
  support::print("Following this: " + regression_.text + "\n");
  if (regression_.kind != Kind::time) {
    const Level step = step_between(good_, bad);
    if (step.share.value_or(0) < bad_share)
      return {.text = cannot_tell("the ends do not differ in every run of that case alone: " + step.text)};
  }
  shares_ = {{good_, 0}, {bad, 1}};
  Bisection bisection(repository_, good_, bad);
  Commit latest_good = good_;
  for (std::optional<Commit> commit = bisection.next(); commit; commit = bisection.next()) {
    const Level level = level_of(*commit, good_, bad_share);
    Mark mark = Mark::skip;
    if (level.share) {
      shares_[*commit] = *level.share;
      mark = *level.share > bad_share ? Mark::bad : Mark::good;
    }
    support::print(fmt::format("  {:4}  {}: {}\n", to_string(mark), repository_.describe(*commit), level.text));
    bisection.mark(*commit, mark);
    if (mark == Mark::good) latest_good = *commit;
    trees_.keep_only({good_, latest_good, bisection.bad()});
  }
  const std::vector<Commit> candidates = bisection.candidates();
  if (candidates.empty()) {
    return {.text =
                cannot_tell(fmt::format("it shows already at {}, which both ends descend from; give an earlier --good",
                                        abbreviated(bisection.bad())))};
  }
  return candidates.size() == 1 ? confirm(candidates.front()) : name_range(candidates);
}

Level Search::level_of(const Commit& commit, const Commit& base, double border) {
  for (const Commit* needed : {&commit, &base}) {
    if (const std::string& trouble = trees_.of(*needed).trouble; !trouble.empty()) return {std::nullopt, trouble};
  }
  return examiner_.level_of(trees_.of(commit).build, trees_.of(base).build, regression_, border);
}

// The share of the regression that comes between two commits. Of a failure or a peak, the least that any try shows.
Level Search::step_between(const Commit& earlier, const Commit& later) {
  if (regression_.kind == Kind::time) return level_of(later, earlier, culprits_share);
  Level least{HUGE_VAL};
  for (int count = 0; count < tries; ++count) {
    const Level before = level_of(earlier, earlier, bad_share);
    const Level after = level_of(later, later, bad_share);
    const std::string text = fmt::format("{}, where before {}", after.text, before.text);
    if (!before.share || !after.share) return {std::nullopt, text};
    if (*after.share - *before.share < least.share) least = {*after.share - *before.share, text};
  }
  return least;
}

Answer Search::name_range(const std::vector<Commit>& candidates) const {
  support::print("The first bad commit is one of these:\n");
  for (std::size_t place = 0; place < std::min(candidates.size(), most_listed); ++place) {
    support::print("  " + repository_.describe(candidates[place]) + "\n");
  }
  return {.text =
              cannot_tell(fmt::format("it is one of {} up to {}, and the others of them were skipped",
                                      support::counted(candidates.size(), "commit"), abbreviated(candidates.front())))};
}

Answer Search::confirm(const Commit& suspect) {
  const std::string name = abbreviated(suspect);
  const std::optional<Commit> parent = repository_.first_parent(suspect);
  if (!parent) return {.text = cannot_tell("the search ended at " + name + ", which has no parent to compare with")};
  const Level step = step_between(*parent, suspect);
  support::print(fmt::format("  {} against its parent: {}\n", name, step.text));
  if (!step.share || !step.is_sure)
    return {.text = cannot_tell("the search ended at " + name + ", which could not be judged against its parent")};
  if (*step.share > culprits_share) return {suspect, *parent, repository_.describe(suspect) + ": " + step.text};
  const bool is_midway =
      shares_.contains(*parent) && shares_.at(*parent) > end_share && shares_[suspect] < 1 - end_share;
  if (is_midway) {
    return {.text =
                fmt::format("The change is gradual: half of it has come by {}, which itself brings only {:.0f}% of it",
                            name, 100 * std::max(*step.share, 0.0))};
  }
  return {.text = cannot_tell("the search ended at " + name +
                              ", which does not differ from its parent; the builds or their results are not steady")};
}

}  // namespace gpuassay::bisect
