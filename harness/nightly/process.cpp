#include "nightly/process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <thread>

#include "cli/arguments.hpp"
#include "supervisor/interruption.hpp"

namespace gpuassay::nightly {
namespace {

using namespace std::chrono_literals;
using supervisor::Descriptor;

// A check that is asked to end still stops its workers and writes its report.
constexpr auto time_to_tidy_up = 30s;

Descriptor opened(int number) {
  if (number < 0) throw std::system_error(errno, std::generic_category(), "cannot start a program");
  return Descriptor(number);
}

/// How a program is started. A stream of -1 is this process's own.
struct Start {
  std::array<int, 3> streams{-1, -1, -1};
  bool is_apart = true;  ///< In a session of its own, which Ctrl-C does not reach.
};

pid_t spawn(Command command, const Start& start) {
  std::vector<char*> arguments;
  for (std::string& word : command) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  const pid_t pid = fork();
  if (pid < 0) throw std::system_error(errno, std::generic_category(), "cannot start " + command[0]);
  if (pid > 0) return pid;
  if (start.is_apart) {
    setsid();
  } else {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
  }
  for (int number = 0; number < 3; ++number) {
    if (start.streams[number] >= 0) dup2(start.streams[number], number);
  }
  execvp(arguments[0], arguments.data());
  _exit(not_found);
}

Ending wait_for(pid_t pid, double seconds, bool heeds_interruption) {
  const auto start = Clock::now();
  std::optional<Clock::time_point> asked;
  Ending ending;
  int status = 0;
  for (auto pause = 1ms; waitpid(pid, &status, WNOHANG) == 0; pause = std::min(2 * pause, 100ms)) {
    std::this_thread::sleep_for(pause);
    const bool is_late = seconds_since(start) > seconds;
    if (!asked && (is_late || (heeds_interruption && supervisor::is_interrupted()))) {
      ending.timed_out = is_late;
      asked = Clock::now();
      kill(pid, SIGTERM);
    }
    if (asked && Clock::now() > *asked + time_to_tidy_up) kill(pid, SIGKILL);
  }
  ending.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return ending;
}

std::string contents(const Descriptor& file) {
  std::string text(std::max<off_t>(0, lseek(file.get(), 0, SEEK_END)), '\0');
  text.resize(std::max<ssize_t>(0, pread(file.get(), text.data(), text.size(), 0)));
  return text;
}

}  // namespace

Ending capture(const Command& command, double seconds) {
  const Descriptor nothing = opened(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const Descriptor out = opened(memfd_create("out", MFD_CLOEXEC));
  const Descriptor errors = opened(memfd_create("errors", MFD_CLOEXEC));
  Ending ending = wait_for(spawn(command, {{nothing.get(), out.get(), errors.get()}}), seconds, false);
  ending.out = contents(out);
  ending.errors = contents(errors);
  return ending;
}

Ending run_in_view(const Command& command, double seconds) {
  return wait_for(spawn(command, {.is_apart = false}), seconds, true);
}

LastWill::LastWill(const Command& command) {
  std::array<int, 2> ends{-1, -1};
  const int status = pipe2(ends.data(), O_CLOEXEC);
  const Descriptor watched = opened(status == 0 ? ends[0] : -1);
  lifeline_ = Descriptor(ends[1]);
  const Descriptor nothing = opened(open("/dev/null", O_WRONLY | O_CLOEXEC));
  // Nothing is ever written, so the read ends only when the kernel closes this process's end.
  pid_ = spawn({"/bin/sh", "-c", "read -r _; exec " + shell_line(command)},
               {{watched.get(), nothing.get(), nothing.get()}});
}

LastWill::~LastWill() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::string shell_line(const Command& command) {
  std::string line;
  for (const std::string& word : command) {
    line += (line.empty() ? "" : " ") + cli::shell_quoted(word);
  }
  return line;
}

}  // namespace gpuassay::nightly
