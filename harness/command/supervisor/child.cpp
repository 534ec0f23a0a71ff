#include "supervisor/child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <sstream>
#include <tuple>

#include "gpuassay/driver_call.hpp"
#include "supervisor/surroundings.hpp"
#include "support/interruption.hpp"
#include "support/text.hpp"

namespace gpuassay::supervisor {
namespace {

using support::Descriptor;

constexpr std::size_t max_log_bytes = 256 * KiB;
constexpr std::size_t max_line_bytes = MiB;

// Reads what is there now, and closes the descriptor at its end. Says whether there was anything.
bool read_some(Descriptor& from, std::string& to) {
  std::array<char, 64 * KiB> bytes;
  const ssize_t count = from.get() < 0 ? -1 : read(from.get(), bytes.data(), bytes.size());
  if (count == 0) from = Descriptor();
  if (count > 0) to.append(bytes.data(), count);
  return count > 0;
}

}  // namespace

Child::Child(const support::Command& command, const Environment& changes) : process_(command, plan_start(changes)) {
  for (support::Link* link : {&input_, &output_, &records_}) {
    link->theirs = Descriptor();
    fcntl(link->ours.get(), F_SETFL, O_NONBLOCK);
  }
  if (process_.start_error() != 0)
    log_ = fmt::format("cannot run {}: {}\n", command[0], strerrordesc_np(process_.start_error()));
}

support::Start Child::plan_start(Environment changes) const {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    // These would make a worker's framework skip, repeat or shuffle the cases of its plan.
    if (name.starts_with("GTEST_") || name.starts_with("BENCHMARK_")) changes[name] = std::nullopt;
  }
  changes[RunningCall::file_variable] = call_file_.address();
  const std::optional<std::string> folder = changes.contains("PWD") ? changes.at("PWD") : std::nullopt;
  const auto enter_folder = [folder] {
    if (folder) std::ignore = chdir(folder->c_str());
  };
  return {.group = support::Start::Group::own,
          .descriptors = {input_.theirs.get(), output_.theirs.get(), output_.theirs.get(), records_.theirs.get()},
          .environment = with_cache(changes),
          .prepare = enter_folder};
}

std::string Child::running_call() const {
  const std::string bytes = call_file_.contents();
  return support::printable_name(bytes.substr(0, std::min(bytes.find('\0'), RunningCall::file_bytes)));
}

std::pair<std::string, std::string> Child::take_build() {
  std::istringstream parts(call_file_.contents());
  std::pair<std::string, std::string> build;
  std::getline(std::getline(parts.ignore(RunningCall::file_bytes), build.first, '\0'), build.second, '\0');
  // The worker has mapped what stays.
  if (!build.first.empty()) std::ignore = ftruncate(call_file_.descriptor(), RunningCall::file_bytes);
  return {support::shortened(build.first, max_log_bytes), support::shortened(build.second, max_log_bytes)};
}

Child::News Child::wait(Clock::time_point deadline, std::string& line) {
  for (;;) {
    if (support::is_interrupted()) return News::interrupted;
    const std::size_t end = received_.find('\n');
    if (end != std::string::npos || received_.size() > max_line_bytes) {
      line = received_.substr(0, end);
      received_.erase(0, line.size() + 1);
      return News::line;
    }
    if (expired_ == deadline) return exit_ ? News::exited : News::timed_out;
    // This process may have been stopped itself, so what is there by the deadline gets one last look.
    if (Clock::now() >= deadline) {
      expired_ = deadline;
      exit_ = process_.wait(0);
    }
    if (read_some(records_.ours, received_) || expired_ == deadline) continue;
    if (exit_) return News::exited;
    exchange();
    exit_ = process_.wait(0);
  }
}

void Child::exchange() {
  std::array<pollfd, 3> watched{{{records_.ours.get(), POLLIN, 0},
                                 {output_.ours.get(), POLLIN, 0},
                                 {unsent_.empty() ? -1 : input_.ours.get(), POLLOUT, 0}}};
  // Once its pipe is closed the exit is near.
  poll(watched.data(), watched.size(), records_.ours.get() < 0 ? 1 : 50);
  read_log();
  if (watched[2].revents == 0) return;
  const ssize_t sent = ::send(input_.ours.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (sent >= 0 || errno != EAGAIN) unsent_.erase(0, sent < 0 ? unsent_.size() : sent);
}

bool Child::read_log() {
  const bool more = read_some(output_.ours, log_);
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

}  // namespace gpuassay::supervisor
