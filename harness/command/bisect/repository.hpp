#pragma once

// A private clone of the user's repository. It borrows their objects, and writes nothing of theirs.

#include <filesystem>
#include <set>

#include "external/git.hpp"
#include "gpuassay/scratch.hpp"

namespace gpuassay::bisect {

/// A full hash.
using Commit = std::string;

/// The commit that a revision names in the user's repository, or a UsageError about `flag`.
Commit resolve(const std::string& flag, const std::string& revision);

/// Enough of a hash for people.
std::string abbreviated(const Commit& commit);

class Repository {
 public:
  /// Clones the repository of the current folder. The clone goes with this object, or with this process if that is
  /// killed, and so does all that later children leave in their temporary folder.
  Repository();

  bool is_ancestor(const Commit& earlier, const Commit& later) const;
  std::optional<Commit> first_parent(const Commit& commit) const;
  /// Its short hash and its subject.
  std::string describe(const Commit& commit) const;
  /// Makes a new worktree, and gives its top.
  std::filesystem::path check_out(const Commit& commit) const;
  void remove(const std::filesystem::path& worktree) const;

  external::Ending try_git(support::Command arguments) const;
  /// Gives what git prints. Throws std::runtime_error if it fails.
  std::string git(const support::Command& arguments) const;

 private:
  ScratchFolder scratch_;
  std::filesystem::path folder_ = std::filesystem::absolute(scratch_.path());
  external::CleanupOnDeath cleanup_;
};

enum class Mark : std::uint8_t { good, bad, skip };

std::string to_string(Mark mark);

/// git's own bisection, in the clone.
class Bisection {
 public:
  Bisection(const Repository& repository, const Commit& good, const Commit& bad);

  /// The commit to try, or none once all that can be told is.
  std::optional<Commit> next() const;
  void mark(const Commit& commit, Mark mark);
  /// The commits that may be the first bad one, the latest first. There are none if a good one descends from `bad`.
  std::vector<Commit> candidates() const;
  const Commit& bad() const { return bad_; }

 private:
  const Repository& repository_;
  Commit bad_;
  std::vector<Commit> good_;
  std::set<Commit> skipped_;
};

}  // namespace gpuassay::bisect
