#include "supervisor/reduction.hpp"

#include "supervisor/attempt.hpp"
#include "supervisor/conversation.hpp"

namespace gpuassay::supervisor {
namespace {

using protocol::Answer;
using protocol::Symptom;

constexpr double seconds_for_steps = 120;
// One small kernel takes far less, and a reduction may meet many hangs.
constexpr double seconds_for_trial = 10;
constexpr double seconds_for_calls = 2;
// A driver's compiler may keep memory for each program.
constexpr std::size_t trials_in_worker = 256;

// Another signal or status is another failure.
Answer compare(const protocol::Result& tried, const protocol::Result& failure) {
  const bool is_same = tried.symptom == failure.symptom && tried.fault.signal == failure.fault.signal &&
                       tried.fault.driver_status == failure.fault.driver_status;
  return is_failure(tried.status) && is_same ? Answer::same : Answer::other;
}

// Wrong data harms no worker, and nor does an error that a binding raises without the driver.
bool leaves_worker_sound(const Outcome& tried) {
  const protocol::Result& result = tried.result;
  const bool is_bindings_error = result.symptom == Symptom::error && tried.task.info->layer == Layer::binding &&
                                 result.fault.driver_status.empty();
  return result.symptom == Symptom::none || result.symptom == Symptom::wrong_data || is_bindings_error;
}

protocol::Request ask_for_steps(const Outcome& failure, const Settings& settings) {
  Batch company = failure.shows_with;
  company.insert(company.begin(), failure.task);
  protocol::Request request = make_plan(company, settings);
  request.command = "reduce";
  request.focus = failure.focus;
  return request;
}

class Loop {
 public:
  Loop(const Outcome& failure, const Settings& settings, Reduced& reduced)
      : failure_(failure),
        settings_(settings),
        reduced_(reduced),
        steps_(failure.task.suite->command, {}, ask_for_steps(failure, settings), seconds_for_steps) {}

  /// Says whether the steps came to a smallest form.
  bool run() {
    for (wait_for_candidate(); candidate_;) {
      const Attempt done = attempt(Batch(trials_in_worker, failure_.task), settings_, [&](Outcome& tried) {
        answer(tried);
        return candidate_ && leaves_worker_sound(tried);
      });
      if (done.outcomes.empty()) return false;
    }
    return has_ended_;
  }

 private:
  // Answers those that need no trial, on the way.
  void wait_for_candidate() {
    candidate_.reset();
    while (std::optional<protocol::Record> record = steps_.next()) {
      if (auto* reduction = std::get_if<protocol::Reduction>(&*record)) {
        reduced_.smallest = std::move(*reduction);
        has_ended_ = true;
      }
      const auto* candidate = std::get_if<protocol::Candidate>(&*record);
      if (candidate == nullptr) continue;
      const bool is_late = support::seconds_since(start_) > seconds_for_steps;
      if (candidate->key.empty() || (!answers_.contains(candidate->key) && !is_late)) {
        candidate_ = *candidate;
        return;
      }
      steps_.answer(answers_.try_emplace(candidate->key, Answer::other).first->second);
    }
  }

  void answer(const Outcome& tried) {
    const Answer verdict = compare(tried.result, failure_.result);
    if (verdict == Answer::same) {
      reduced_.message = tried.result.message;
      reduced_.build = tried.build;
    }
    answers_[candidate_.value_or(protocol::Candidate()).key] = verdict;
    steps_.answer(verdict);
    wait_for_candidate();
  }

  const Outcome& failure_;
  const Settings& settings_;
  Reduced& reduced_;
  Conversation steps_;
  std::optional<protocol::Candidate> candidate_;
  std::map<std::string, Answer> answers_;
  bool has_ended_ = false;
  Clock::time_point start_ = Clock::now();
};

}  // namespace

std::optional<Reduced> reduce(const Outcome& failure, Settings settings) {
  if (!failure.task.info->is_reducible) return std::nullopt;
  Reduced reduced;
  try {
    reduced.folder = std::make_shared<ScratchFolder>();
  } catch (const std::system_error&) {
    return std::nullopt;
  }
  settings.candidate = std::filesystem::absolute(reduced.folder->path());
  const double enough = failure.task.info->is_sequence() ? seconds_for_calls : seconds_for_trial;
  Settings hasty = settings;
  const bool is_hang = failure.result.symptom == Symptom::hang;
  if (is_hang) hasty.timeout_seconds = std::min(settings.timeout_seconds, enough);
  if (!Loop(failure, hasty, reduced).run()) return std::nullopt;
  // On a busy card it can take longer than a hasty trial has just to make a context.
  if (is_hang && failure.task.info->is_sequence() && !reduced.smallest.shape.empty()) {
    settings.timeout_seconds = std::min(settings.timeout_seconds, seconds_for_trial);
    const Attempt last = attempt(Batch(1, failure.task), settings, [](Outcome&) { return false; });
    if (last.outcomes.empty() || compare(last.outcomes.front().result, failure.result) != Answer::same)
      return std::nullopt;
  }
  return reduced;
}

void reduce_program(Outcome& failure, const Settings& settings) {
  std::optional<Reduced> reduced = reduce(failure, settings);
  if (!reduced) return;
  const protocol::Reduction& smallest = reduced->smallest;
  const std::string& message = smallest.message.empty() ? reduced->message : smallest.message;
  if (!message.empty()) failure.result.message = message;
  failure.result.shape = smallest.shape;
  failure.evidence = smallest.evidence;
  failure.build = reduced->build;
  failure.reduced = std::move(*reduced);
}

}  // namespace gpuassay::supervisor
