#pragma once

// Commits, each built in a worktree of its own.

#include <map>

#include "bisect/repository.hpp"
#include "pairing/side_by_side.hpp"

namespace gpuassay::bisect {

struct Tree {
  pairing::Build build = {};
  std::string trouble = {};  ///< Why it cannot be tried, in a line.
  std::string log = {};      ///< The end of what a failed build printed, as `quote_log` gives it.
};

class Trees {
 public:
  Trees(const Repository& repository, std::string command, const check::CheckOptions& options)
      : repository_(repository), command_(std::move(command)), options_(options) {}

  /// Builds the commit and lists its cases, unless that has been done.
  const Tree& of(const Commit& commit);
  /// Removes the worktrees of all other commits.
  void keep_only(const std::set<Commit>& commits);

 private:
  Tree make(const Commit& commit) const;

  const Repository& repository_;
  std::string command_;
  const check::CheckOptions& options_;
  std::map<Commit, Tree> trees_;
};

/// Throws std::runtime_error if the run has been interrupted, since nothing that was cut short may be judged.
void stop_if_interrupted();

}  // namespace gpuassay::bisect
