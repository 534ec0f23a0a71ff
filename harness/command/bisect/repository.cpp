#include "bisect/repository.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace gpuassay::bisect {
namespace {

namespace fs = std::filesystem;
using external::Ending;
using external::run_git;
using support::Command;
using support::UsageError;

constexpr std::size_t short_hash = 12;
constexpr std::size_t longest_subject = 72;
constexpr std::size_t longest_complaint = 600;

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(line);
  }
  return lines;
}

std::string complaint_of(const Ending& ending) {
  return support::shortened(ending.errors.substr(0, ending.errors.find_last_not_of('\n') + 1), longest_complaint);
}

fs::path find_users_repository() {
  const Ending found = run_git({"rev-parse", "--git-common-dir"});
  if (found.status == support::Process::not_started) throw UsageError("bisect needs git, which is not on the PATH");
  if (found.status != 0) throw UsageError("bisect must be run in a git checkout; git says: " + complaint_of(found));
  return fs::absolute(found.out);
}

}  // namespace

Commit resolve(const std::string& flag, const std::string& revision) {
  const fs::path repository = find_users_repository();
  // A search such as ":/words" would take a suffix for more words.
  Ending found = run_git({"rev-parse", "--verify", "--quiet", "--end-of-options", revision});
  if (found.status == 0) found = run_git({"rev-parse", "--verify", "--quiet", found.out + "^{commit}"});
  if (found.status == 0 && !found.out.starts_with('^')) return found.out;
  throw UsageError(fmt::format("{}: \"{}\" names no commit in {}; check it, or fetch it if the clone is shallow", flag,
                               revision, repository.string()));
}

std::string abbreviated(const Commit& commit) {
  return commit.substr(0, short_hash);
}

// The pause lets a build that was killed along with this process stop writing.
Repository::Repository() : cleanup_({"/bin/sh", "-c", R"(sleep 1; exec rm -rf -- "$0")", folder_}) {
  const fs::path source = find_users_repository();
  // In a hook these name the user's repository and index, and the clone's commands and builds would obey them.
  for (const std::string& name : lines_of(run_git({"rev-parse", "--local-env-vars"}).out)) {
    if (!name.starts_with("GIT_CONFIG_")) unsetenv(name.c_str());
  }
  fs::create_directory(folder_ / "tmp");
  setenv("TMPDIR", (folder_ / "tmp").c_str(), 1);
  // A shallow repository is copied, not borrowed, and then only what a reference reaches comes along.
  const Ending cloned =
      run_git({"clone", "--quiet", "--bare", "--shared", "--config",
               "remote.origin.fetch=+refs/remotes/*:refs/remotes/*", "--", source, folder_ / "clone"});
  if (cloned.status != 0)
    throw std::runtime_error(fmt::format("cannot clone {}: {}", source.string(), complaint_of(cloned)));
}

Ending Repository::try_git(Command arguments) const {
  arguments.insert(arguments.begin(), {"-C", folder_, "--git-dir=clone"});
  return run_git(arguments);
}

std::string Repository::git(const Command& arguments) const {
  const Ending ending = try_git(arguments);
  if (ending.status == 0) return ending.out;
  throw std::runtime_error(fmt::format("`git {}` failed: {}", support::shell_line(arguments), complaint_of(ending)));
}

bool Repository::is_ancestor(const Commit& earlier, const Commit& later) const {
  return try_git({"merge-base", "--is-ancestor", earlier, later}).status == 0;
}

std::optional<Commit> Repository::first_parent(const Commit& commit) const {
  const Ending parent = try_git({"rev-parse", "--verify", "--quiet", commit + "^"});
  return parent.status == 0 ? std::optional(parent.out) : std::nullopt;
}

std::string Repository::describe(const Commit& commit) const {
  const std::string subject = git({"log", "-1", "--no-show-signature", "--format=%s", commit});
  return abbreviated(commit) + " " + support::printable_name(support::shortened(subject, longest_subject));
}

// All paths are of one length, since that moves a program's stack and so can change its speed.
fs::path Repository::check_out(const Commit& commit) const {
  fs::path worktree = folder_ / abbreviated(commit);
  git({"worktree", "add", "--quiet", "--force", "--detach", worktree, commit});
  return worktree;
}

void Repository::remove(const fs::path& worktree) const {
  fs::remove_all(worktree);
  git({"worktree", "prune"});
}

std::string to_string(Mark mark) {
  constexpr std::array words{"good", "bad", "skip"};
  return words.at(static_cast<std::size_t>(mark));
}

Bisection::Bisection(const Repository& repository, const Commit& good, const Commit& bad)
    : repository_(repository), bad_(bad), good_{good} {
  repository.git({"bisect", "start", "--no-checkout", bad, good, "--"});
}

// git says that it has ended only in words, which change with its release and its language.
std::optional<Commit> Bisection::next() const {
  const auto is_untried = [&](const Commit& commit) { return commit != bad_ && !skipped_.contains(commit); };
  if (std::ranges::none_of(candidates(), is_untried)) return std::nullopt;
  return repository_.git({"rev-parse", "--verify", "BISECT_HEAD"});
}

void Bisection::mark(const Commit& commit, Mark mark) {
  if (mark == Mark::good) good_.push_back(commit);
  if (mark == Mark::bad) bad_ = commit;
  if (mark == Mark::skip) skipped_.insert(commit);
  // It also fails if it cannot go on, which is an end like another.
  const Ending marked = repository_.try_git({"bisect", to_string(mark), commit});
  if (next() == commit) throw std::runtime_error("`git bisect` does not go on: " + complaint_of(marked));
}

std::vector<Commit> Bisection::candidates() const {
  Command listing{"rev-list", bad_, "--not"};
  listing.insert(listing.end(), good_.begin(), good_.end());
  return lines_of(repository_.git(listing));
}

}  // namespace gpuassay::bisect
