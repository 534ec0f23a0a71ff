#include "check/repeats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "diagnosis/similarity.hpp"
#include "supervisor/plan.hpp"
#include "support/interruption.hpp"

namespace gpuassay::check {
namespace {

using protocol::Status;
using supervisor::Outcome;
using supervisor::Task;

// Workers fall idle at the end of a round, so rounds should be long. But their outcomes are held until they end.
constexpr std::size_t batches_for_job = 8;
constexpr std::size_t most_kept_programs = 200;

std::size_t count_findings(const std::vector<Outcome>& outcomes) {
  std::set<std::tuple<const supervisor::Target*, std::string, std::set<std::string>>> kinds;
  for (const Outcome& outcome : outcomes) {
    if (is_failure(outcome.result.status))
      kinds.emplace(outcome.task.target, diagnosis::signature(outcome), diagnosis::words_of(outcome.result.shape));
  }
  return std::ranges::count_if(kinds, [&](const auto& kind) {
    return std::ranges::none_of(kinds, [&](const auto& other) {
      const auto& [target, signature, words] = other;
      return &other != &kind && target == std::get<0>(kind) && signature == std::get<1>(kind) && !words.empty() &&
             std::ranges::includes(std::get<2>(kind), words);
    });
  });
}

// The case's own outcome, unless that already says the same.
Outcome* slot_for_case(std::vector<Outcome>& outcomes, const Outcome& outcome) {
  Outcome& own = *std::ranges::find(outcomes, outcome.task, &Outcome::task);
  return own.result.status == outcome.result.status ? nullptr : &own;
}

// That of a larger program with its shape, unless that is of the first pass. For a new shape, a new one.
Outcome* slot_for_program(std::vector<Outcome>& outcomes, const Outcome& outcome) {
  const protocol::Result& result = outcome.result;
  const auto alike = std::ranges::find_if(outcomes, [&](const Outcome& old) {
    return old.task.info->topic == outcome.task.info->topic && old.task.target == outcome.task.target &&
           old.task.suite == outcome.task.suite && old.result.shape == result.shape &&
           old.result.symptom == result.symptom && is_failure(old.result.status) == is_failure(result.status);
  });
  if (alike != outcomes.end())
    return alike->task.seed && alike->reduced.smallest.source.size() > outcome.reduced.smallest.source.size() ? &*alike
                                                                                                              : nullptr;
  const auto added = std::ranges::count_if(outcomes, [&](const Outcome& old) {
    return old.task.info->is_numbered && old.task.seed && old.result.status == result.status;
  });
  return std::cmp_less(added, most_kept_programs) ? &outcomes.emplace_back() : nullptr;
}

}  // namespace

std::vector<Task> Repeater::plan(const std::vector<Outcome>& outcomes, std::size_t jobs, std::uint64_t seed,
                                 Infos& drawn) {
  std::vector<Task> tasks;
  std::map<std::tuple<const supervisor::Target*, const supervisor::Suite*, std::string>, Task> numbered;
  for (const Outcome& outcome : outcomes) {
    Task task = outcome.task;
    task.seed = seed;
    if (!was_checked(outcome.result.status)) continue;
    if (task.info->is_numbered) {
      numbered.try_emplace({task.target, task.suite, task.info->topic}, task);
    } else if (!is_failure(outcome.result.status)) {
      tasks.push_back(task);
    }
  }
  // The devices and the generators take turns, since time may be up before the round is.
  for (std::size_t batch = 0; batch * numbered.size() < batches_for_job * jobs && !numbered.empty(); ++batch) {
    for (const auto& [place, like] : numbered) {
      for (std::size_t count = batch_length(like); count > 0; --count) {
        const std::string name = fmt::format("{}/{}", like.info->topic, next_number_++);
        tasks.push_back(like);
        tasks.back().info = &drawn.emplace(name, renumbered(*like.info, name).value_or(*like.info)).first->second;
      }
    }
  }
  return tasks;
}

void Repeater::count(const Outcome& outcome) {
  ++cases;
  if (!outcome.task.info->is_numbered) return;
  ++(outcome.task.info->is_sequence() ? sequences : programs);
  driver_calls += outcome.result.driver_calls;
  coverage.add(outcome);
}

// Lets a task outlive its round.
void Repeater::hold(Task& task) {
  if (task.info->is_numbered) task.info = &kept_.try_emplace(task.info->name, *task.info).first->second;
}

bool Repeater::keep(std::vector<Outcome>& outcomes, const Outcome& outcome) {
  const protocol::Result& result = outcome.result;
  if (!is_failure(result.status) && result.status != Status::known) return false;
  Outcome* slot =
      outcome.task.info->is_numbered ? slot_for_program(outcomes, outcome) : slot_for_case(outcomes, outcome);
  if (slot == nullptr) return false;
  *slot = outcome;
  if (!result.shape.empty()) slot->earlier.clear();
  hold(slot->task);
  std::ranges::for_each(slot->earlier, [&](Task& task) { hold(task); });
  return true;
}

// One is enough to fail the run. Its cases must be among the outcomes, since it is traced to one of them.
bool Repeater::keep_bad_exit(supervisor::FirstPass& pass, const supervisor::FirstPass& round) {
  if (!pass.bad_exits.empty() || round.bad_exits.empty()) return false;
  supervisor::BadExit kept{{}, round.bad_exits.front().result};
  for (Task task : round.bad_exits.front().batch) {
    const Outcome& outcome = *std::ranges::find(round.outcomes, task, &Outcome::task);
    hold(task);
    const auto slot = std::ranges::find(pass.outcomes, task, &Outcome::task);
    if (slot != pass.outcomes.end()) {
      slot->task = task;
    } else if (diagnosis::has_passed(outcome)) {
      pass.outcomes.push_back({task, outcome.result});
    } else {
      continue;
    }
    kept.batch.push_back(task);
  }
  if (kept.batch.empty()) return false;
  pass.bad_exits.push_back(std::move(kept));
  return true;
}

void Repeater::run(supervisor::FirstPass& pass, supervisor::Settings settings, std::size_t jobs, const Listener& settle,
                   const std::function<void(const std::string&)>& show, const Listener& on_kept,
                   const std::function<void()>& on_news) {
  const auto start = support::Clock::now();
  // Each seed has a billion programs to itself.
  next_number_ = (settings.seed % 1'000'000'000 + 1) * 1'000'000'000;
  std::size_t findings = count_findings(pass.outcomes);
  std::ranges::for_each(pass.outcomes, [&](const Outcome& outcome) { coverage.add(outcome); });
  while (support::Clock::now() < settings.until && !support::is_interrupted()) {
    Infos drawn;
    const std::vector<Task> tasks = plan(pass.outcomes, jobs, ++settings.seed, drawn);
    if (tasks.empty()) return;
    bool has_kept = false;
    supervisor::FirstPass round = run_tasks(tasks, settings, jobs, [&](Outcome& outcome) {
      settle(outcome);
      if (!was_checked(outcome.result.status)) return;
      if (keep(pass.outcomes, outcome)) {
        on_kept(outcome);
        has_kept = true;
        findings = count_findings(pass.outcomes);
      }
      count(outcome);
      const auto now = std::min(support::Clock::now(), settings.until);
      seconds = std::chrono::duration<double>(now - start).count();
      show(fmt::format("[{:.0f} s left] findings: {}; {} programs, {} sequences of calls, {} other cases",
                       std::chrono::duration<double>(settings.until - now).count(), findings, programs, sequences,
                       cases - programs - sequences));
    });
    if (keep_bad_exit(pass, round) || has_kept) on_news();
  }
}

}  // namespace gpuassay::check
