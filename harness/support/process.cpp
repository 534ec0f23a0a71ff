#include "support/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <thread>

#include <algorithm>
#include "support/text.hpp"

namespace gpuassay::support {
namespace {

using namespace std::chrono_literals;

// A process that is stuck inside a kernel driver does not die when it is killed.
constexpr double longest_seconds_after_kill = 5;

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  return result;
}

Link raised(const std::array<int, 2>& ends) {
  const Link low{Descriptor(ends[0]), Descriptor(ends[1])};
  return {Descriptor(checked(fcntl(ends[0], F_DUPFD_CLOEXEC, 4))),
          Descriptor(checked(fcntl(ends[1], F_DUPFD_CLOEXEC, 4)))};
}

std::vector<std::string> changed_environment(const Environment& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!changes.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : changes) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

}  // namespace

std::string shell_line(const Command& command) {
  std::string line;
  for (const std::string& word : command) {
    line += (line.empty() ? "" : " ") + shell_quoted(word);
  }
  return line;
}

Link Link::pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC));
  return raised(ends);
}

Link Link::sockets() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()));
  return raised(ends);
}

std::string Exit::signal_name() const {
  if (signal == 0) return "";
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

std::string Exit::describe() const {
  return signal != 0 ? "was killed by " + signal_name() : fmt::format("exited with status {}", status);
}

Process::Process(Command command, const Start& start) {
  std::vector<std::string> entries = changed_environment(start.environment);
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> environment = pointers_to(entries);
  Link errors = Link::pipe();
  const auto execute = [&] {
    execvpe(arguments[0], arguments.data(), environment.data());
    const int error = errno;
    return write(errors.theirs.get(), &error, sizeof(error)) < 0 ? EXIT_FAILURE : not_started;
  };
  fork(execute, start);
  errors.theirs = Descriptor();
  if (read(errors.ours.get(), &start_error_, sizeof(start_error_)) < 0) start_error_ = 0;
}

void Process::fork(const std::function<int()>& body, const Start& start) {
  const pid_t parent = getpid();
  leads_group_ = start.group == Start::Group::own;
  id_ = checked(::fork());
  // Both sides do this, since either may run first.
  if (leads_group_) setpgid(id_, 0);
  if (id_ > 0) return;
  if (start.group == Start::Group::own_session) setsid();
  prctl(PR_SET_PDEATHSIG, start.signal_at_our_death);
  if (start.signal_at_our_death != 0 && getppid() != parent) _exit(EXIT_FAILURE);
  for (std::size_t number = 0; number < start.descriptors.size(); ++number) {
    dup2(start.descriptors[number], static_cast<int>(number));
  }
  if (start.prepare) start.prepare();
  _exit(body());
}

Process::~Process() {
  send_signal(SIGKILL);
  wait(longest_seconds_after_kill);
}

void Process::send_signal(int signal) const {
  if (!exit_) kill(leads_group_ ? -id_ : id_, signal);
}

std::optional<Exit> Process::wait(double seconds, bool (*gives_up)()) {
  const auto start = Clock::now();
  for (auto pause = 1ms; !exit_; pause = std::min(2 * pause, 20ms)) {
    siginfo_t end{};
    if (waitid(P_PID, id_, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid != 0) {
      // Until it is reaped its id cannot be reused, so this reaches only what it started.
      send_signal(SIGKILL);
      waitpid(id_, nullptr, 0);
      exit_ = end.si_code == CLD_EXITED ? Exit{.status = end.si_status} : Exit{.signal = end.si_status};
    } else if (seconds_since(start) >= seconds || (gives_up != nullptr && gives_up())) {
      break;
    } else {
      std::this_thread::sleep_for(pause);
    }
  }
  return exit_;
}

}  // namespace gpuassay::support
