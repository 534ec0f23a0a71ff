#include "watch/command.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>

namespace gpuassay::watch {
namespace {

constexpr std::chrono::milliseconds longest_pause(100);
constexpr timespec no_time{};
constexpr timespec time_to_reach_group{0, 10'000'000};
constexpr timeval time_for_listener{1, 0};

sigset_t only(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

int listen_for_signals(int line) {
  // Under the watcher's name, `pkill gpuassay` would pass for a signal to the whole group.
  const std::string name = "signal-listener";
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
  return 0;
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

StartError::StartError(const std::string& program, int error)
    : std::runtime_error(fmt::format("cannot run {}: {}", program, std::strerror(error))),
      status(error == ENOENT ? 127 : 126) {}

CommandRunner::CommandRunner() {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &first_mask_);
  ignored_children_ = std::signal(SIGCHLD, SIG_DFL) == SIG_IGN;
  listener_.emplace([&] { return listen_for_signals(to_listener_.theirs.get()); }, support::Start());
  to_listener_.theirs = support::Descriptor();
  setsockopt(to_listener_.ours.get(), SOL_SOCKET, SO_RCVTIMEO, &time_for_listener, sizeof(time_for_listener));
}

bool CommandRunner::went_to_group(int signal) const {
  int answer = 0;
  return send(to_listener_.ours.get(), &signal, sizeof(signal), MSG_NOSIGNAL) == sizeof(signal) &&
         read(to_listener_.ours.get(), &answer, sizeof(answer)) == sizeof(answer) && answer == signal;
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

support::Exit CommandRunner::run(const support::Command& command, const support::Environment& variables, int alarm,
                                 const std::function<support::Clock::duration(pid_t)>& look) {
  const auto restore_signals = [this] {
    if (ignored_children_) std::signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &first_mask_, nullptr);
  };
  // It is killed if this process is: SIGKILL can be passed on in no other way.
  support::Process child(command, {.environment = variables, .prepare = restore_signals});
  if (child.start_error() != 0) throw StartError(command[0], child.start_error());
  sigset_t all;
  sigfillset(&all);
  const support::Descriptor signals(signalfd(-1, &all, SFD_CLOEXEC));
  std::array<pollfd, 2> inputs{{{signals.get(), POLLIN, 0}, {alarm, POLLIN, 0}}};
  for (;;) {
    const auto pause = std::chrono::ceil<std::chrono::milliseconds>(look(child.id()));
    poll(inputs.data(), inputs.size(), static_cast<int>(std::min(pause, longest_pause).count()));
    siginfo_t signal{};
    if (sigtimedwait(&all, &signal, &no_time) > 0) pass_on(signal, child.id());
    if (const std::optional<support::Exit> exit = child.wait(0)) return *exit;
  }
}

void CommandRunner::release() {
  sigset_t all;
  sigfillset(&all);
  // Those that are still pending were meant for the command.
  while (sigtimedwait(&all, nullptr, &no_time) > 0) {
  }
  sigprocmask(SIG_SETMASK, &first_mask_, nullptr);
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
