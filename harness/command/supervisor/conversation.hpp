#pragma once

// The supervisor's end of the protocol.

#include <optional>
#include <string>
#include <vector>

#include "record/protocol.hpp"
#include "supervisor/child.hpp"

namespace gpuassay::supervisor {

/// One request to a new worker, and its records.
class Conversation {
 public:
  /// Why there are no more records.
  enum class Ending : std::uint8_t { normal, died, timed_out, broke_protocol, interrupted };

  /// The worker has `timeout_seconds` from each reply to its next result, and again for its exit.
  Conversation(std::vector<std::string> command, const Environment& environment, const protocol::Request& request,
               double timeout_seconds);

  /// The next record, or none once the worker has exited or must be given up.
  std::optional<protocol::Record> next();
  /// Answers a result: the worker goes on with its plan, or ends.
  void reply(bool go_on);
  /// Answers a candidate.
  void answer(protocol::Answer verdict);

  /// Answers a worker that waits for a turn.
  void give_turn(bool is_given);

  Ending ending() const { return ending_; }
  /// What the worker did wrong, such as "was killed by SIGSEGV".
  const std::string& fault() const { return fault_; }
  /// After a fault, the result of what it was doing: a timeout if it was stopped, and otherwise a crash.
  protocol::Result failure(std::string name, std::string message) const;
  /// Whether it started as a worker should.
  bool has_greeted() const { return greeted_; }
  /// Whether it had sent its last record, so that a fault was in its exit.
  bool has_finished() const { return finished_; }
  /// What it has printed since the last call, as clean text.
  std::string take_log();
  std::pair<std::string, std::string> take_build() { return child_.take_build(); }

 private:
  void restart_clock();
  std::nullopt_t end(Ending ending, std::string fault);

  Child child_;
  double timeout_seconds_;
  Clock::time_point deadline_;
  bool greeted_ = false;
  bool finished_ = false;
  Ending ending_ = Ending::normal;
  std::string fault_;
};

/// "; it printed: " and the last lines of a log, or nothing if it is empty.
std::string quote_log(const std::string& log);

}  // namespace gpuassay::supervisor
