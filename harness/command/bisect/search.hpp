#pragma once

// Following one regression to the commit that brought it.

#include "bisect/regression.hpp"
#include "bisect/trees.hpp"

namespace gpuassay::bisect {

struct Answer {
  std::optional<Commit> culprit = {};  ///< Set only if it was confirmed against its parent.
  Commit parent = {};
  std::string text = {};  ///< What the culprit does, or why there is none.
};

/// Prints a line for each commit that it tries.
class Search {
 public:
  Search(const Repository& repository, Trees& trees, const Examiner& examiner, Regression regression, Commit good)
      : repository_(repository),
        trees_(trees),
        examiner_(examiner),
        regression_(std::move(regression)),
        good_(std::move(good)) {}

  Answer run(const Commit& bad);

 private:
  Level level_of(const Commit& commit, const Commit& base, double border);
  Level step_between(const Commit& earlier, const Commit& later);
  Answer name_range(const std::vector<Commit>& candidates) const;
  Answer confirm(const Commit& suspect);

  const Repository& repository_;
  Trees& trees_;
  const Examiner& examiner_;
  Regression regression_;
  Commit good_;
  std::map<Commit, double> shares_;
};

}  // namespace gpuassay::bisect
