#pragma once

// Child processes. Every one that gpuassay starts is a Process.

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <functional>
#include <map>
#include <vector>

#include "support/files.hpp"

namespace gpuassay::support {

using Command = std::vector<std::string>;
/// Changes to the environment. A variable without a value is removed.
using Environment = std::map<std::string, std::optional<std::string>>;
using Clock = std::chrono::steady_clock;

inline Clock::time_point after(Clock::time_point start, double seconds) {
  return start + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// The command as a line for a shell.
std::string shell_line(const Command& command);

/// The two ends of a pipe or of a pair of sockets. Both are numbered above 3, so that placing one in a child never
/// closes another, and a standard stream that is closed stays closed.
struct Link {
  Descriptor ours;  ///< Of a pipe, the end that reads.
  Descriptor theirs;

  static Link pipe();
  static Link sockets();
};

/// How a process ended.
struct Exit {
  int status = 0;
  int signal = 0;  ///< The one that killed it, or 0.

  bool is_success() const { return status == 0 && signal == 0; }
  int shell_status() const { return signal != 0 ? 128 + signal : status; }
  /// "SIGSEGV", or nothing if no signal killed it.
  std::string signal_name() const;
  /// "exited with status 1" or "was killed by SIGSEGV".
  std::string describe() const;
};

/// How a process is started.
struct Start {
  /// A group of its own is killed with it. A session of its own is out of the reach of Ctrl-C.
  enum class Group : std::uint8_t { ours, own, own_session };

  Group group = Group::ours;
  int signal_at_our_death = SIGKILL;   ///< 0 lets it outlive this process.
  std::vector<int> descriptors = {};   ///< Become its 0, 1, 2 and so on.
  Environment environment = {};        ///< For a command.
  std::function<void()> prepare = {};  ///< Runs in the child, and may only do what is safe in a signal handler.
};

/// A child process, which is killed if it outlives this object.
class Process {
 public:
  /// The status of a command that could not be started, as shells give it.
  static constexpr int not_started = 127;

  Process(Command command, const Start& start);
  /// A copy of this process, which exits with what `body` gives.
  Process(const std::function<int()>& body, const Start& start) { fork(body, start); }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  /// Why the command could not be started, as an errno, or 0.
  int start_error() const { return start_error_; }
  void send_signal(int signal) const;
  /// Its exit, if that comes within this time and before `gives_up` holds.
  std::optional<Exit> wait(double seconds, bool (*gives_up)() = nullptr);

 private:
  void fork(const std::function<int()>& body, const Start& start);

  pid_t id_ = -1;
  bool leads_group_ = false;
  int start_error_ = 0;
  std::optional<Exit> exit_;
};

}  // namespace gpuassay::support
