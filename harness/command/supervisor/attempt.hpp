#pragma once

#include <functional>

#include "supervisor/task.hpp"

namespace gpuassay::supervisor {

/// What one worker made of a batch.
struct Attempt {
  /// For the first tasks of the batch. At least one, unless the run was interrupted.
  std::vector<Outcome> outcomes;
  /// Set if it gave its results and then crashed or hung as it exited.
  std::optional<protocol::Result> bad_exit;
};

/// Hears of each outcome as it comes, and says whether the worker should go on.
using OutcomeListener = std::function<bool(Outcome&)>;

/// The request that has a worker run a batch.
protocol::Request make_plan(const Batch& batch, const Settings& settings);

/// Runs a batch in a new worker, until it is done, dies or is told to stop. A crash or hang is the outcome of
/// the case that was running.
Attempt attempt(const Batch& batch, const Settings& settings, const OutcomeListener& listener = nullptr);

}  // namespace gpuassay::supervisor
