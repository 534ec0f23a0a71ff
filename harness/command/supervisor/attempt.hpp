#pragma once

#include <functional>

#include "supervisor/conversation.hpp"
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

/// Starts a worker, and follows it through its batch. The arguments must outlive it.
class Follower {
 public:
  /// What the worker waits for an answer to. It does no work meanwhile.
  enum class Pause : std::uint8_t { start, turn, result, end };

  Follower(const Batch& batch, const Settings& settings, OutcomeListener listener = nullptr);

  /// Lets the worker go on to its next pause. If it waits for a turn, `gives_turn` is the answer.
  Pause proceed(bool gives_turn = false);
  /// What has come of the batch so far. A crash or hang is there once the worker is at its end.
  Attempt& attempt() { return attempt_; }

 private:
  Pause follow();
  Pause take_result(protocol::Result result);
  Pause conclude();
  void start_next();
  void finish_current();

  const Batch& batch_;
  const Settings& settings_;
  OutcomeListener listener_;
  Conversation worker_;
  Pause pause_ = Pause::start;
  Attempt attempt_;
  Outcome current_{};
  bool expects_result_ = false;
  bool goes_on_ = true;
  Clock::time_point started_;
};

/// Runs a batch in a new worker, until it is done, dies or is told to stop. A crash or hang is the outcome of
/// the case that was running.
Attempt attempt(const Batch& batch, const Settings& settings, const OutcomeListener& listener = nullptr);

}  // namespace gpuassay::supervisor
