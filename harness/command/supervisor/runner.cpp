#include "supervisor/runner.hpp"

#include <fmt/core.h>

#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "supervisor/attempt.hpp"
#include "supervisor/plan.hpp"
#include "supervisor/reduction.hpp"
#include "supervisor/scheduler.hpp"
#include "support/interruption.hpp"

namespace gpuassay::supervisor {
namespace {

using protocol::Status;

// Each hang costs a whole timeout.
constexpr int most_hangs_in_topic = 3;
constexpr int most_hangs_on_device = 8;
// A failed case may have damaged its worker, but with this many failures new workers would be most of the run.
constexpr int most_replacements = 25;
// Each costs several builds.
constexpr int most_broken_programs = 25;

// Each can take minutes, which only someone who gave --for expects.
constexpr int most_reductions = 3;

// A program that is refused, crashes or hangs takes all of its cases with it.
bool may_be_anothers(const Outcome& outcome) {
  const protocol::Symptom symptom = outcome.result.symptom;
  return outcome.task.info->shares_program && is_failure(outcome.result.status) &&
         symptom != protocol::Symptom::wrong_data && symptom != protocol::Symptom::bad_access;
}

/// How one suite has fared on one device.
struct Tally {
  int failures = 0;
  int hangs = 0;
  int broken_programs = 0;
  int reductions = 0;  ///< Of failures that were not listed.
  std::map<std::string, int> hangs_in_topic;
};

class Runner {
 public:
  Runner(const std::vector<Task>& tasks, const Settings& settings, const std::function<void(Outcome&)>& listener)
      : settings_(settings), listener_(listener) {
    for (const Task& task : tasks) {
      places_[{task.target, task.info}] = pass_.outcomes.size();
      pass_.outcomes.push_back({task, {.name = task.info->name, .message = "the run was interrupted"}});
    }
  }

  void run(Batch rest) {
    while (!support::is_interrupted() && has_time()) {
      std::erase_if(rest, [&](const Task& task) { return abandons(task); });
      if (rest.empty() || postpones(rest)) return;
      bool was_shut_out = false;
      bool is_unclear = false;
      Attempt done = attempt(rest, settings_, [&](Outcome& outcome) {
        was_shut_out = is_shut_out(outcome);
        is_unclear = !was_shut_out && rest.size() > 1 && may_be_anothers(outcome);
        return !was_shut_out && !is_unclear && record(outcome);
      });
      if (was_shut_out) done.outcomes.pop_back();
      const auto end = rest.begin() + static_cast<std::ptrdiff_t>(done.outcomes.size());
      if (done.bad_exit && !was_shut_out) note_bad_exit({{rest.begin(), end}, *done.bad_exit});
      rest.erase(rest.begin(), end);
      if (is_unclear) narrow(done.outcomes.back(), rest);
    }
  }

  /// Gives the task its result, if its suite has said beforehand that it is unsupported.
  bool settles(const Task& task) {
    const auto reason = task.suite->unsupported.find(task.info->name);
    if (reason == task.suite->unsupported.end()) return false;
    Outcome& outcome = slot_of(task);
    outcome.result.status = Status::unsupported;
    outcome.result.message = reason->second;
    listener_(outcome);
    return true;
  }

  /// Runs what was put off, with one worker at a time on each piece of hardware.
  void run_postponed(std::size_t jobs) {
    settings_.shares_hardware = false;
    contended_.clear();
    schedule(std::exchange(postponed_, {}), jobs, settings_, [&](const Batch& batch) { run(batch); });
  }

  FirstPass finish() && { return std::move(pass_); }

 private:
  bool has_time() const { return support::Clock::now() < settings_.until; }
  Tally& tally_of(const Task& task) { return tallies_[{task.target, task.suite}]; }
  Outcome& slot_of(const Task& task) { return pass_.outcomes[places_.at({task.target, task.info})]; }

  // The case is tried alone. If it is innocent, the others of its program are run in halves, and taken from `rest`.
  void narrow(Outcome& failure, Batch& rest) {
    std::vector<Outcome> alone = attempt({failure.task}, settings_).outcomes;
    if (alone.empty()) return;
    bool is_explained = is_failure(alone[0].result.status);
    if (!is_explained) {
      const Batch others = std::exchange(rest, {});
      const auto middle = others.begin() + std::ssize(others) / 2;
      run({others.begin(), middle});
      run({middle, others.end()});
      const std::scoped_lock lock(mutex_);
      is_explained = std::ranges::any_of(others, [&](const Task& task) {
        const protocol::Result& result = slot_of(task).result;
        return result.symptom == failure.result.symptom || result.status == Status::not_run;
      });
    }
    if (is_explained || has_time()) record(is_explained ? alone[0] : failure);
  }

  // Another of this run's workers may be what holds the device or its memory.
  bool is_shut_out(const Outcome& outcome) {
    const protocol::Obstacle obstacle = outcome.result.fault.obstacle;
    const bool was_refused = obstacle == protocol::Obstacle::no_memory || obstacle == protocol::Obstacle::no_device;
    if (!was_refused || !settings_.shares_hardware || outcome.task.info->exclusive) return false;
    const std::scoped_lock lock(mutex_);
    contended_.insert(outcome.task.target->device.hardware);
    return true;
  }

  bool postpones(const Batch& batch) {
    const std::scoped_lock lock(mutex_);
    if (!contended_.contains(batch.front().target->device.hardware)) return false;
    postponed_.push_back(batch);
    return true;
  }

  bool may_reduce(const Outcome& outcome) {
    const std::scoped_lock lock(mutex_);
    return outcome.task.info->is_numbered && is_failure(outcome.result.status) &&
           (settings_.varies || tally_of(outcome.task).reductions < most_reductions);
  }

  bool record(Outcome& outcome) {
    if (may_reduce(outcome)) reduce_program(outcome, settings_);
    const std::scoped_lock lock(mutex_);
    const bool is_of_arrays = outcome.task.info->layer == Layer::binding && outcome.task.info->is_reducible;
    // A wrong sum harms no worker, and a new one would build its programs, or import its library, again.
    const bool is_harmless =
        (outcome.task.info->shares_program || is_of_arrays) && outcome.result.symptom == protocol::Symptom::wrong_data;
    const bool failed = is_failure(outcome.result.status) && !is_harmless;
    listener_(outcome);
    slot_of(outcome.task) = outcome;
    Tally& tally = tally_of(outcome.task);
    if (outcome.result.status == Status::timeout) {
      ++tally.hangs;
      ++tally.hangs_in_topic[outcome.task.info->topic];
    }
    if (may_be_anothers(outcome)) ++tally.broken_programs;
    if (outcome.task.info->is_numbered && is_failure(outcome.result.status)) ++tally.reductions;
    return has_time() && (!failed || ++tally.failures > most_replacements);
  }

  void note_bad_exit(BadExit exit) {
    const std::scoped_lock lock(mutex_);
    if (exit.result.status == Status::timeout) ++tally_of(exit.batch.front()).hangs;
    pass_.bad_exits.push_back(std::move(exit));
  }

  bool abandons(const Task& task) {
    const std::scoped_lock lock(mutex_);
    Tally& tally = tally_of(task);
    const std::string& topic = task.info->topic;
    Outcome& outcome = slot_of(task);
    if (tally.hangs >= most_hangs_on_device) {
      outcome.result.message = fmt::format("given up after {} hangs on this device", tally.hangs);
    } else if (tally.hangs_in_topic[topic] >= most_hangs_in_topic) {
      outcome.result.message = fmt::format("given up after {} hangs in {}", most_hangs_in_topic, topic);
    } else if (task.info->shares_program && tally.broken_programs >= most_broken_programs) {
      outcome.result.message =
          fmt::format("given up after {} kernels that would not build or run", most_broken_programs);
    } else {
      return false;
    }
    listener_(outcome);
    return true;
  }

  Settings settings_;
  const std::function<void(Outcome&)>& listener_;
  std::mutex mutex_;
  FirstPass pass_;
  std::set<std::string> contended_;  ///< Hardware that has refused a worker.
  std::vector<Batch> postponed_;
  std::map<std::pair<const Target*, const protocol::CaseInfo*>, std::size_t> places_;
  std::map<std::pair<const Target*, const Suite*>, Tally> tallies_;
};

}  // namespace

FirstPass run_tasks(const std::vector<Task>& tasks, const Settings& settings, std::size_t jobs,
                    const std::function<void(Outcome&)>& listener) {
  Runner runner(tasks, settings, listener);
  std::vector<Task> open = tasks;
  std::erase_if(open, [&](const Task& task) { return runner.settles(task); });
  schedule(make_batches(open, settings), jobs, settings, [&](const Batch& batch) { runner.run(batch); });
  runner.run_postponed(jobs);
  return std::move(runner).finish();
}

}  // namespace gpuassay::supervisor
