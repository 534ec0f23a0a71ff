#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpuassay::supervisor {

/// Changes to the environment. A variable without a value is removed.
using Environment = std::map<std::string, std::optional<std::string>>;

/// An open file descriptor, or -1.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept { std::swap(number_, other.number_); }
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }

 private:
  int number_ = -1;
};

/// A worker process, in a process group of its own that is killed with it. It reads lines on standard input,
/// and writes lines on descriptor 3. All that it prints is its log.
class Child {
 public:
  enum class News : std::uint8_t { line, exited, timed_out, interrupted };
  using Clock = std::chrono::steady_clock;

  Child(const std::vector<std::string>& command, const Environment& changes);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  void send(const std::string& line) { unsent_ += line + "\n"; }
  void close_input() { input_ = Descriptor(); }
  /// Waits for the next line, which goes in `line`. All lines come before the exit does.
  News wait(Clock::time_point deadline, std::string& line);
  /// What it has printed since the last call. The middle of a very long log is left out.
  std::string take_log();
  /// Once it has exited: "was killed by SIGSEGV" or "exited with status 1", or nothing if all went well.
  std::optional<std::string> abnormal_exit() const;

 private:
  void exchange();
  bool read_log();
  void reap();

  pid_t pid_ = -1;
  std::optional<int> status_;
  Descriptor input_;
  Descriptor records_;
  Descriptor output_;
  std::string unsent_;
  Clock::time_point expired_;
  std::string received_;
  std::string log_;
};

}  // namespace gpuassay::supervisor
