#pragma once

#include "support/memory_file.hpp"
#include "support/process.hpp"

namespace gpuassay::supervisor {

using support::Clock;
using support::Environment;

/// A worker process, in a process group of its own that is killed with it. It reads lines on standard input,
/// and writes lines on descriptor 3. All that it prints is its log. A change to PWD starts it in that folder.
class Child {
 public:
  enum class News : std::uint8_t { line, exited, timed_out, interrupted };

  Child(const support::Command& command, const Environment& changes);

  void send(const std::string& line) { unsent_ += line + "\n"; }
  void close_input() { input_.ours = support::Descriptor(); }
  /// Waits for the next line, which goes in `line`. All lines come before the exit does.
  News wait(Clock::time_point deadline, std::string& line);
  /// What it has printed since the last call. The middle of a very long log is left out.
  std::string take_log();
  /// How it ended. Success, if it has not.
  support::Exit exit() const { return exit_.value_or(support::Exit()); }
  /// The driver call that it is in, or died in, if it says.
  std::string running_call() const;
  /// The source and the log of the last program that it has built since the last call, if it says.
  std::pair<std::string, std::string> take_build();

 private:
  support::Start plan_start(Environment changes) const;
  void exchange();
  bool read_log();

  support::Link input_ = support::Link::sockets();
  support::Link output_ = support::Link::pipe();
  support::Link records_ = support::Link::pipe();
  support::MemoryFile call_file_ = support::MemoryFile::create();
  support::Process process_;
  std::optional<support::Exit> exit_;
  std::string unsent_;
  Clock::time_point expired_;
  std::string received_;
  std::string log_;
};

}  // namespace gpuassay::supervisor
