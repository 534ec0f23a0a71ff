#pragma once

// Other programs: gpuassay's own commands, and Slurm's. Unlike a worker, they also run after an interruption.

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

#include "supervisor/child.hpp"

namespace gpuassay::nightly {

using Command = std::vector<std::string>;
using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// The status of a program that could not be started, as shells give it.
inline constexpr int not_found = 127;

struct Ending {
  int status = 0;  ///< 128 and the signal's number, if one ended it.
  bool timed_out = false;
  std::string out = {};
  std::string errors = {};
};

/// Runs a command to its end, or for so many seconds, and keeps what it prints.
Ending capture(const Command& command, double seconds);

/// Runs a command that prints where this process does. It is asked to end at an interruption, or after `seconds`.
Ending run_in_view(const Command& command, double seconds);

/// Runs a command once this process has died, even of SIGKILL, unless it is destroyed first.
class LastWill {
 public:
  explicit LastWill(const Command& command);
  LastWill(const LastWill&) = delete;
  LastWill& operator=(const LastWill&) = delete;
  ~LastWill();

 private:
  pid_t pid_ = -1;
  supervisor::Descriptor lifeline_;
};

/// The command as a line for a shell.
std::string shell_line(const Command& command);

}  // namespace gpuassay::nightly
