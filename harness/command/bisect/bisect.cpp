#include "bisect/bisect.hpp"

#include <fmt/core.h>

#include "bisect/search.hpp"
#include "history/commands.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace gpuassay::bisect {
namespace {

using support::print;
using support::UsageError;

const pairing::Build& build_end(Trees& trees, const Repository& repository, const char* flag, const Commit& commit) {
  print(fmt::format("Building {} {}\n", flag, repository.describe(commit)));
  const Tree& tree = trees.of(commit);
  if (tree.trouble.empty()) return tree.build;
  throw UsageError(fmt::format("{} {}: {}{}\nA tree has only what is committed, and paths are from its top", flag,
                               abbreviated(commit), tree.trouble, tree.log));
}

int report_like_ends(const Difference& ends) {
  if (!ends.has_run) {
    print("Nothing could be run: there is no device, or it supports none of the cases\n");
    return support::nothing_checked;
  }
  if (ends.comparison.conclusion() == history::Conclusion::inconclusive) {
    print("Cannot tell whether the ends differ; give it a longer --time-limit, or fewer cases with --filter\n");
  } else {
    print(
        "If the bad commit should be worse, see that --build writes into its tree, and that --suite and --python are "
        "relative paths.\nThe ends do not differ: no time or peak rose, and no case began to fail\n");
  }
  return history::inconclusive;
}

// The worst regression need not be the earliest, nor have come at once. So the commits before its cause are searched
// again for as long as they show any. Gives the answers, the earliest last.
std::vector<Answer> follow(const Repository& repository, Trees& trees, const Examiner& examiner, const Commit& good,
                           Commit bad, std::vector<Regression> regressions) {
  std::vector<Answer> answers;
  while (!regressions.empty()) {
    const Answer& answer =
        answers.emplace_back(Search(repository, trees, examiner, regressions.front(), good).run(bad));
    if (!answer.culprit || repository.is_ancestor(answer.parent, good)) break;
    bad = answer.parent;
    regressions = examiner.compare(trees.of(good).build, trees.of(bad).build, regressions).regressions;
    if (!regressions.empty()) print("Its parent is worse than --good too.\n");
  }
  return answers;
}

int conclude(std::vector<Answer> answers) {
  print("\n");
  if (answers.size() > 1 && !answers.back().culprit) {
    print("An earlier change has no one commit. " + answers.back().text + "\n");
    answers.pop_back();
  }
  if (answers.size() > 1) print(fmt::format("The change came in {} steps, the latest first:\n", answers.size()));
  for (const Answer& answer : answers) {
    print(answer.text + "\n");
  }
  const std::optional<Commit>& first = answers.back().culprit;
  if (!first) return history::inconclusive;
  print("The first bad commit is " + *first + "\n");
  return support::all_is_well;
}

}  // namespace

int bisect(const check::CheckOptions& cases, const BisectOptions& options) {
  const Commit good = resolve("--good", options.good);
  const Commit bad = resolve("--bad", options.bad);
  if (good == bad) throw UsageError("--good and --bad are both " + abbreviated(good) + "; give an earlier --good");
  const Repository repository;
  if (repository.is_ancestor(bad, good))
    throw UsageError(fmt::format("--bad {} comes before --good {}; swap them", abbreviated(bad), abbreviated(good)));
  Trees trees(repository, options.build, cases);
  const Examiner examiner(cases, options.limits);
  const pairing::Build& good_build = build_end(trees, repository, "--good", good);
  const Difference ends = examiner.compare(good_build, build_end(trees, repository, "--bad", bad));
  if (ends.has_run) print("\n" + format_text(ends.comparison, support::wants_colour()) + "\n");
  if (ends.regressions.empty()) return report_like_ends(ends);
  return conclude(follow(repository, trees, examiner, good, bad, ends.regressions));
}

}  // namespace gpuassay::bisect
