#include "watch/command.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>
#include <system_error>

namespace gpuassay::watch {
namespace {

using supervisor::Descriptor;

constexpr long look_every_nanoseconds = 10'000'000;
constexpr long longest_look_nanoseconds = 100'000'000;
constexpr timespec time_to_reach_group{0, 10'000'000};
constexpr timeval time_for_witness{1, 0};

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot start the command");
  return result;
}

sigset_t only(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

// Above the standard descriptors, which the command must find closed if they are closed here.
std::pair<Descriptor, Descriptor> connected_pair() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()));
  const std::array low{Descriptor(ends[0]), Descriptor(ends[1])};
  const auto lift = [](const Descriptor& end) { return Descriptor(checked(fcntl(end.get(), F_DUPFD_CLOEXEC, 3))); };
  return {lift(low[0]), lift(low[1])};
}

// In the child, which is killed if this process is: SIGKILL can be passed on in no other way.
pid_t fork_dependant() {
  const pid_t parent = getpid();
  const pid_t child = checked(fork());
  if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)) _exit(1);
  return child;
}

[[noreturn]] void be_witness(int line) {
  // Under the watcher's name, `pkill gpuassay` would pass for a signal to the whole group.
  const std::string name = "signal-witness";
  prctl(PR_SET_NAME, name.c_str());
  std::ifstream arguments("/proc/self/cmdline");
  const std::size_t room = arguments.ignore(std::numeric_limits<std::streamsize>::max()).gcount();
  std::memset(program_invocation_name, 0, room);
  if (room > name.size()) name.copy(program_invocation_name, name.size());

  for (int signal = 0; read(line, &signal, sizeof(signal)) == sizeof(signal);) {
    const sigset_t wanted = only(signal);
    const int answer = sigtimedwait(&wanted, nullptr, &time_to_reach_group);
    if (write(line, &answer, sizeof(answer)) != sizeof(answer)) break;
  }
  _exit(0);
}

// Not if it is ignored, as SIGHUP is under nohup.
bool asks_for_end(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) &&
         action.sa_handler != SIG_IGN;
}

// Lets the signal do to this process what it would have done.
void suffer(int signal) {
  const sigset_t set = only(signal);
  raise(signal);
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
  sigprocmask(SIG_BLOCK, &set, nullptr);
}

}  // namespace

std::string Ending::describe() const {
  if (signal == 0) return fmt::format("exited with status {}", status);
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("was killed by SIG{}", name) : fmt::format("was killed by signal {}", signal);
}

StartError::StartError(const std::string& program, int error)
    : std::runtime_error(fmt::format("cannot run {}: {}", program, std::strerror(error))),
      status(error == ENOENT ? 127 : 126) {}

CommandRunner::CommandRunner() {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &first_mask_);
  ignored_children_ = std::signal(SIGCHLD, SIG_DFL) == SIG_IGN;
  auto [near, far] = connected_pair();
  witness_ = fork_dependant();
  if (witness_ == 0) be_witness(far.get());
  setsockopt(near.get(), SOL_SOCKET, SO_RCVTIMEO, &time_for_witness, sizeof(time_for_witness));
  to_witness_ = std::move(near);
}

CommandRunner::~CommandRunner() {
  kill(witness_, SIGKILL);
  waitpid(witness_, nullptr, 0);
}

pid_t CommandRunner::start(const std::vector<std::string>& command,
                           const std::map<std::string, std::string>& variables) const {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) {
    arguments.push_back(const_cast<char*>(word.c_str()));
  }
  arguments.push_back(nullptr);
  auto [near, far] = connected_pair();
  int error = 0;
  const pid_t child = fork_dependant();
  if (child == 0) {
    for (const auto& [name, value] : variables) {
      setenv(name.c_str(), value.c_str(), 1);
    }
    if (ignored_children_) std::signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &first_mask_, nullptr);
    execvp(arguments[0], arguments.data());
    error = errno;
    _exit(write(far.get(), &error, sizeof(error)) < 0 ? 1 : 0);
  }
  far = Descriptor();
  if (read(near.get(), &error, sizeof(error)) != sizeof(error)) return child;
  waitpid(child, nullptr, 0);
  throw StartError(command[0], error);
}

bool CommandRunner::went_to_group(int signal) const {
  int answer = 0;
  return send(to_witness_.get(), &signal, sizeof(signal), MSG_NOSIGNAL) == sizeof(signal) &&
         read(to_witness_.get(), &answer, sizeof(answer)) == sizeof(answer) && answer == signal;
}

void CommandRunner::pass_on(const siginfo_t& signal, pid_t command) {
  const int number = signal.si_signo;
  if (number == SIGCHLD) return;
  const bool has_it = went_to_group(number) && getpgid(command) == getpgrp();
  if (signal.si_code == SI_USER && (signal.si_pid == getpid() || signal.si_pid == command)) return;
  if (!has_it) kill(command, number);
  if (asks_for_end(number)) interruption_ = number;
  // The shell learns that a job has stopped from its own child.
  if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) suffer(number);
}

Ending CommandRunner::run(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables,
                          const std::function<void(pid_t)>& look) {
  const pid_t child = start(command, variables);
  sigset_t all;
  sigfillset(&all);
  timespec pause{0, look_every_nanoseconds};
  for (;;) {
    siginfo_t signal{};
    if (sigtimedwait(&all, &signal, &pause) > 0) pass_on(signal, child);
    int status = 0;
    if (checked(waitpid(child, &status, WNOHANG)) == child) {
      return WIFSIGNALED(status) ? Ending{.signal = WTERMSIG(status)} : Ending{.status = WEXITSTATUS(status)};
    }
    look(child);
    pause.tv_nsec = std::min(pause.tv_nsec + pause.tv_nsec / 8, longest_look_nanoseconds);
  }
}

void die_by(int signal) {
  const rlimit none{0, 0};
  setrlimit(RLIMIT_CORE, &none);
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  suffer(signal);
  _exit(128 + signal);
}

}  // namespace gpuassay::watch
