#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "supervisor/child.hpp"

namespace gpuassay::watch {

/// How a command ended.
struct Ending {
  int status = 0;
  int signal = 0;  ///< The one that killed it, or 0.

  bool is_success() const { return status == 0 && signal == 0; }
  /// "exited with status 1" or "was killed by SIGSEGV".
  std::string describe() const;
};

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
  CommandRunner(const CommandRunner&) = delete;
  CommandRunner& operator=(const CommandRunner&) = delete;
  ~CommandRunner();

  /// Runs a command with more variables. While it waits, it calls `look` often with the command's process.
  Ending run(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables,
             const std::function<void(pid_t)>& look);
  /// The last signal that asked for an end, such as SIGINT, or 0.
  int interruption() const { return interruption_; }

 private:
  pid_t start(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables) const;
  bool went_to_group(int signal) const;
  void pass_on(const siginfo_t& signal, pid_t command);

  sigset_t first_mask_{};
  bool ignored_children_ = false;
  int interruption_ = 0;
  /// A process in this group that does nothing but say which signals it got. The kernel does not tell whether a
  /// signal was sent to this process, and must be passed on, or to its whole group, and so has reached the command.
  pid_t witness_ = -1;
  supervisor::Descriptor to_witness_;
};

/// Ends this process by a signal, without a core dump.
[[noreturn]] void die_by(int signal);

}  // namespace gpuassay::watch
