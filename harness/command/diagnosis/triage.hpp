#pragma once

// Running failures again, to learn what they are. Each step has a time limit, so that a run with hundreds of
// failures still ends soon. A failure that is not run again keeps its status.

#include <optional>

#include "supervisor/runner.hpp"

namespace gpuassay::diagnosis {

/// Finds by bisection the case that makes each worker crash as it exits, and gives that case the crash.
void trace_bad_exits(supervisor::FirstPass& pass, const supervisor::Settings& settings);

/// Repeats failures alone. One that then passes is `flaky`, unless an earlier case of its worker is shown to
/// cause it: then that case fails in its place.
void confirm_failures(std::vector<supervisor::Outcome>& outcomes, const supervisor::Settings& settings);

/// A smaller size at which the case fails in the same way, if it has a size and there is one.
struct Shrunk {
  std::int64_t size;
  bool is_edge;  ///< One less passes.
  std::string message;
};
std::optional<Shrunk> shrink(const supervisor::Outcome& failure, supervisor::Settings settings);

/// Gives each finding that has a reducible one among its cases the reproducer of the first.
void add_reproducers(std::vector<record::Finding>& findings, const std::vector<supervisor::Outcome>& outcomes,
                     const supervisor::Settings& settings, std::size_t jobs);

}  // namespace gpuassay::diagnosis
