#include "supervisor/child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>
#include <utility>

#include "gpuassay/byte_size.hpp"
#include "protocol/records.hpp"
#include "supervisor/interruption.hpp"

namespace gpuassay::supervisor {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_log_bytes = 256 * KiB;
constexpr std::size_t max_line_bytes = MiB;
// A process that is stuck inside a kernel driver does not die when it is killed.
constexpr auto longest_wait_after_kill = 5s;

struct Link {
  Descriptor ours;
  Descriptor theirs;
};

// Both ends are numbered above 3, so that placing one in the child never closes another.
Link make_link(bool for_input) {
  std::array<int, 2> ends{};
  const int status =
      for_input ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) : pipe2(ends.data(), O_CLOEXEC);
  if (status != 0) throw std::system_error(errno, std::generic_category(), "cannot make a pipe for a worker");
  const auto raised = [](const Descriptor& low) {
    Descriptor high(fcntl(low.get(), F_DUPFD_CLOEXEC, protocol::record_descriptor + 1));
    if (high.get() < 0) throw std::system_error(errno, std::generic_category(), "cannot make a pipe for a worker");
    return high;
  };
  const Descriptor first(ends[0]);
  const Descriptor second(ends[1]);
  Link link{raised(first), raised(second)};
  fcntl(link.ours.get(), F_SETFL, O_NONBLOCK);
  return link;
}

std::vector<std::string> changed_environment(const Environment& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    // These would make a worker's framework skip, repeat or shuffle the cases of its plan.
    if (text.starts_with("GTEST_") || text.starts_with("BENCHMARK_")) continue;
    if (!changes.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : changes) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) {
    pointers.push_back(word.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

// Between fork and exec, only calls that are safe in a signal handler may be made.
[[noreturn]] void become_worker(pid_t parent, std::array<int, 4> descriptors, char** arguments, char** environment) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(EXIT_FAILURE);
  for (std::size_t number = 0; number < descriptors.size(); ++number) {
    dup2(descriptors[number], static_cast<int>(number));
  }
  execvpe(arguments[0], arguments, environment);
  for (const char* part : {"cannot run ", static_cast<const char*>(arguments[0]), ": ", strerrordesc_np(errno), "\n"}) {
    if (write(STDERR_FILENO, part, std::strlen(part)) < 0) break;
  }
  _exit(127);
}

// Reads what is there now, and closes the descriptor at its end. Says whether there was anything.
bool read_some(Descriptor& from, std::string& to) {
  std::array<char, 64 * KiB> bytes;
  const ssize_t count = from.get() < 0 ? -1 : read(from.get(), bytes.data(), bytes.size());
  if (count == 0) from = Descriptor();
  if (count > 0) to.append(bytes.data(), count);
  return count > 0;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Child::Child(const std::vector<std::string>& command, const Environment& changes) {
  std::vector<std::string> words = command;
  std::vector<std::string> entries = changed_environment(changes);
  std::vector<char*> arguments = pointers_to(words);
  std::vector<char*> environment = pointers_to(entries);
  Link input = make_link(true);
  Link output = make_link(false);
  Link records = make_link(false);
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a worker");
  if (pid_ == 0) {
    become_worker(parent, {input.theirs.get(), output.theirs.get(), output.theirs.get(), records.theirs.get()},
                  arguments.data(), environment.data());
  }
  setpgid(pid_, pid_);
  input_ = std::move(input.ours);
  output_ = std::move(output.ours);
  records_ = std::move(records.ours);
}

Child::~Child() {
  const auto deadline = Clock::now() + longest_wait_after_kill;
  if (!status_) kill(-pid_, SIGKILL);
  for (reap(); !status_ && Clock::now() < deadline; reap()) {
    std::this_thread::sleep_for(1ms);
  }
}

Child::News Child::wait(Clock::time_point deadline, std::string& line) {
  for (;;) {
    if (is_interrupted()) return News::interrupted;
    const std::size_t end = received_.find('\n');
    if (end != std::string::npos || received_.size() > max_line_bytes) {
      line = received_.substr(0, end);
      received_.erase(0, line.size() + 1);
      return News::line;
    }
    if (expired_ == deadline) return status_ ? News::exited : News::timed_out;
    // This process may have been stopped itself, so what is there by the deadline gets one last look.
    if (Clock::now() >= deadline) {
      expired_ = deadline;
      reap();
    }
    if (read_some(records_, received_) || expired_ == deadline) continue;
    if (status_) return News::exited;
    exchange();
    reap();
  }
}

void Child::exchange() {
  std::array<pollfd, 3> watched{
      {{records_.get(), POLLIN, 0}, {output_.get(), POLLIN, 0}, {unsent_.empty() ? -1 : input_.get(), POLLOUT, 0}}};
  // Once its pipe is closed the exit is near.
  poll(watched.data(), watched.size(), records_.get() < 0 ? 1 : 50);
  read_log();
  if (watched[2].revents == 0) return;
  const ssize_t sent = ::send(input_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (sent >= 0 || errno != EAGAIN) unsent_.erase(0, sent < 0 ? unsent_.size() : sent);
}

bool Child::read_log() {
  const bool more = read_some(output_, log_);
  if (log_.size() > max_log_bytes) {
    log_.replace(max_log_bytes / 4, log_.size() - max_log_bytes / 2, "\n[the middle of this log is left out]\n");
  }
  return more;
}

std::string Child::take_log() {
  // A pipe holds little, so more reads than this are of a worker that never stops printing.
  for (int reads = 0; reads < 16 && read_log(); ++reads) {
  }
  return std::exchange(log_, "");
}

void Child::reap() {
  siginfo_t exit{};
  if (status_ || waitid(P_PID, pid_, &exit, WEXITED | WNOHANG | WNOWAIT) != 0 || exit.si_pid == 0) return;
  // Until it is reaped its id cannot be reused, so this reaches only what it started.
  kill(-pid_, SIGKILL);
  int status = 0;
  waitpid(pid_, &status, 0);
  status_ = status;
}

std::optional<std::string> Child::abnormal_exit() const {
  const int status = status_.value_or(0);
  if (status == 0) return std::nullopt;
  if (!WIFSIGNALED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  const char* name = sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", WTERMSIG(status));
}

}  // namespace gpuassay::supervisor
