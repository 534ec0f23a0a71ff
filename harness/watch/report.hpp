#pragma once

// What `watch` has to say, and the forms in which it says it.

#include "support/text.hpp"
#include "watch/execution.hpp"
#include "watch/minimum.hpp"

namespace gpuassay::watch {

using support::counted;

struct Report {
  Options options;
  Execution run;  ///< After a search, the one under the smallest budget that passed.
  std::optional<Minimum> minimum = {};
  /// The limits that the run broke, and the like. Each makes the exit status 1.
  std::vector<std::string> broken_limits = {};
  /// What the figures mean.
  std::vector<std::string> findings = {};

  /// The exit status, unless the command was killed by a signal.
  int status() const { return broken_limits.empty() && run.problems.empty() ? run.ending.status : 1; }
};

/// A sentence for each limit of the options that the run broke.
std::vector<std::string> find_broken_limits(const Options& options, const Execution& run);
/// What the leftovers and the refusals say about the program.
std::vector<std::string> diagnose(const Execution& run);

/// The largest allocations, in order.
std::vector<Group> largest_first(const Totals& totals);
std::string_view to_string(Kind kind);
/// A size for people to read, with the exact number too if that is rounded.
std::string exact_bytes(std::uint64_t bytes);
/// What was asked, what was live and allowed, and what came of it.
std::string describe(const Failure& failure);

/// The report for a terminal.
std::string format_summary(const Report& report);
/// The file that --report names.
std::string format_json(const Report& report);

/// The text of a file that the build embedded, by its file name.
std::string_view embedded(std::string_view name);

}  // namespace gpuassay::watch
