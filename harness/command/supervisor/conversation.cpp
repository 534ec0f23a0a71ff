#include "supervisor/conversation.hpp"

#include <fmt/core.h>

#include "support/text.hpp"

namespace gpuassay::supervisor {
namespace {

constexpr std::size_t quoted_bytes = 600;

std::vector<std::string> as_worker(std::vector<std::string> command) {
  command.emplace_back(protocol::worker_flag);
  return command;
}

}  // namespace

Conversation::Conversation(std::vector<std::string> command, const Environment& environment,
                           const protocol::Request& request, double timeout_seconds)
    : child_(as_worker(std::move(command)), environment), timeout_seconds_(timeout_seconds) {
  child_.send(protocol::encode(request));
  restart_clock();
}

std::optional<protocol::Record> Conversation::next() {
  for (std::string line;;) {
    const Child::News news = child_.wait(deadline_, line);
    if (news == Child::News::interrupted) return end(Ending::interrupted, "was interrupted");
    if (news == Child::News::timed_out)
      return end(Ending::timed_out, fmt::format("was stopped after {:g} s", timeout_seconds_));
    if (news == Child::News::exited) {
      if (!child_.exit().is_success()) return end(Ending::died, child_.exit().describe());
      if (finished_) return std::nullopt;
      return end(Ending::died, greeted_ ? "exited before it was done" : "exited without speaking gpuassay's protocol");
    }
    std::optional<protocol::Record> record;
    try {
      record = protocol::decode_record(line);
    } catch (const std::runtime_error& error) {
      return end(Ending::broke_protocol, std::string("sent a ") + error.what());
    }
    if (!record) continue;
    if (const auto* hello = std::get_if<protocol::Hello>(&*record)) {
      greeted_ = hello->protocol == protocol::version;
      if (greeted_) return record;
      return end(Ending::broke_protocol, fmt::format("speaks protocol {}, not {}", hello->protocol, protocol::version));
    }
    if (!greeted_) return end(Ending::broke_protocol, "did not begin with a hello record");
    if (!std::holds_alternative<protocol::End>(*record)) return record;
    finished_ = true;
  }
}

void Conversation::reply(bool go_on) {
  if (go_on) {
    child_.send("next");
  } else {
    child_.close_input();
  }
  restart_clock();
}

void Conversation::answer(protocol::Answer verdict) {
  child_.send(std::string(protocol::answer_words.at(static_cast<std::size_t>(verdict))));
  restart_clock();
}

void Conversation::give_turn(bool is_given) {
  child_.send(std::string(is_given ? protocol::take_turn : protocol::end_turns));
  restart_clock();
}

protocol::Result Conversation::failure(std::string name, std::string message) const {
  const bool hung = ending_ == Ending::timed_out;
  return {.name = std::move(name),
          .status = hung ? protocol::Status::timeout : protocol::Status::crash,
          .symptom = hung ? protocol::Symptom::hang : protocol::Symptom::crash,
          .message = std::move(message),
          .fault = {.call = ending_ == Ending::broke_protocol ? "" : child_.running_call(),
                    .signal = child_.exit().signal_name(),
                    .exit_status = child_.exit().status}};
}

std::string Conversation::take_log() {
  return support::clean_text(child_.take_log());
}

std::nullopt_t Conversation::end(Ending ending, std::string fault) {
  ending_ = ending;
  fault_ = std::move(fault);
  return std::nullopt;
}

void Conversation::restart_clock() {
  deadline_ = support::after(Clock::now(), timeout_seconds_);
}

std::string quote_log(const std::string& log) {
  const std::size_t end = log.find_last_not_of(" \t\n") + 1;
  if (end == 0) return "";
  std::size_t start = log.find_first_not_of(" \t\n");
  if (end - start > quoted_bytes) {
    const std::size_t line_end = log.find('\n', end - quoted_bytes);
    start = line_end < end ? line_end + 1 : end - quoted_bytes;
  }
  return "; it printed: " + support::valid_utf8(std::string_view(log).substr(start, end - start));
}

}  // namespace gpuassay::supervisor
