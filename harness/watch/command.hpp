#pragma once

#include <stdexcept>

#include "support/process.hpp"

namespace gpuassay::watch {

/// The command could not be started.
class StartError : public std::runtime_error {
 public:
  StartError(const std::string& program, int error);

  /// As shells have it: 127 if it was not found, or else 126.
  int status;
};

/// Runs commands in this process's stead: with its descriptors, terminal and process group, and its signals.
/// From its making on, no signal that can be caught ends this process, which so lives to write its report.
class CommandRunner {
 public:
  CommandRunner();

  /// Runs a command with more variables. While it waits, it calls `look` with the command's process: when the time
  /// that the last call gave is over, and whenever the descriptor `alarm` has input.
  support::Exit run(const support::Command& command, const support::Environment& variables, int alarm,
                    const std::function<support::Clock::duration(pid_t)>& look);
  /// The last signal that asked for an end, such as SIGINT, or 0.
  int interruption() const { return interruption_; }
  /// Lets signals reach this process again. No command may be run after it.
  void release();

 private:
  bool went_to_group(int signal) const;
  void pass_on(const siginfo_t& signal, pid_t command);

  sigset_t first_mask_{};
  bool ignored_children_ = false;
  int interruption_ = 0;
  /// A process in this group that does nothing but say which signals it got. The kernel does not tell whether a
  /// signal was sent to this process, and must be passed on, or to its whole group, and so has reached the command.
  std::optional<support::Process> listener_;
  support::Link to_listener_ = support::Link::sockets();
};

/// Ends this process by a signal, without a core dump.
[[noreturn]] void die_by(int signal);

}  // namespace gpuassay::watch
