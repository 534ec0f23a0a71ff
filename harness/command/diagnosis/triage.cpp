#include "diagnosis/triage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "diagnosis/compiled_arrays.hpp"
#include "diagnosis/programs.hpp"
#include "diagnosis/similarity.hpp"
#include "supervisor/attempt.hpp"
#include "supervisor/reduction.hpp"
#include "supervisor/scheduler.hpp"
#include "support/interruption.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

using namespace std::chrono_literals;
using protocol::Status;
using protocol::Symptom;
using supervisor::Batch;
using supervisor::Outcome;
using supervisor::Settings;
using supervisor::Task;

constexpr auto time_for_exits = 60s;
constexpr auto time_for_repeats = 60s;
constexpr auto time_for_reproducers = 120s;
constexpr auto time_for_shrinking = 15s;
// Once this many failures that look alike have repeated, the others are taken to be as real.
constexpr int enough_confirmed = 3;
constexpr int repeats = 2;
constexpr std::size_t largest_data = 4 * GiB;

class TimeLimit {
 public:
  explicit TimeLimit(std::chrono::seconds length) : end_(std::chrono::steady_clock::now() + length) {}
  bool remains() const { return std::chrono::steady_clock::now() < end_ && !support::is_interrupted(); }

 private:
  std::chrono::steady_clock::time_point end_;
};

/// The result of the batch's last task, if the worker got that far.
std::optional<protocol::Result> last_result(const Batch& batch, const Settings& settings,
                                            supervisor::Build* build = nullptr) {
  const supervisor::Attempt done = supervisor::attempt(batch, settings);
  if (done.outcomes.size() != batch.size()) return std::nullopt;
  if (build != nullptr) *build = done.outcomes.back().build;
  return done.outcomes.back().result;
}

// Narrows suspects that show a fault to the fewest first ones that still do, and then to the last of those if
// it does so alone. So a fault that needs two cases is not pinned on one.
template <class Shows>
Batch bisect(Batch suspects, Shows shows, const TimeLimit& limit) {
  const auto first = [&](std::size_t count) {
    return Batch(suspects.begin(), suspects.begin() + static_cast<std::ptrdiff_t>(count));
  };
  for (std::size_t innocent = 0; innocent + 1 < suspects.size() && limit.remains();) {
    const std::size_t middle = (innocent + suspects.size()) / 2;
    if (shows(first(middle))) {
      suspects = first(middle);
    } else {
      innocent = middle;
    }
  }
  return suspects.size() > 1 && limit.remains() && shows(Batch{suspects.back()}) ? Batch{suspects.back()} : suspects;
}

// Gives `result` to the last of the suspects.
void attribute(std::vector<Outcome>& outcomes, const Batch& suspects, const protocol::Result& result,
               const Batch& shows_with) {
  Outcome& culprit =
      *std::find_if(outcomes.begin(), outcomes.end(), [&](const Outcome& one) { return one.task == suspects.back(); });
  if (is_failure(culprit.result.status) || culprit.result.status == Status::known) return;
  culprit.result.status = result.status;
  culprit.result.symptom = result.symptom;
  culprit.result.message = result.message;
  culprit.result.fault = result.fault;
  culprit.measurements.clear();
  culprit.shows_with = shows_with;
  culprit.shows_with.insert(culprit.shows_with.end(), suspects.begin(), suspects.end() - 1);
  culprit.evidence.push_back(
      suspects.size() == 1 ? "traced to this one case, which shows it in a new worker"
                           : fmt::format("traced only to {} cases in a row, which end with this one", suspects.size()));
}

Batch without_listed(Batch batch, const std::vector<Outcome>& outcomes) {
  for (const Outcome& outcome : outcomes) {
    const Status status = outcome.result.status;
    if (status == Status::known || status == Status::fixed) std::erase(batch, outcome.task);
  }
  return batch;
}

// A listed defect in the same worker must not hide a new one, so the other cases are also tried without it.
void trace_bad_exit(std::vector<Outcome>& outcomes, const supervisor::BadExit& exit, const Settings& settings,
                    const TimeLimit& limit) {
  const auto shows = [&](const Batch& batch) { return supervisor::attempt(batch, settings).bad_exit.has_value(); };
  const auto may_show = [&](const Batch& batch) {
    return !limit.remains() || shows(batch) || support::is_interrupted();
  };
  const Batch unlisted = without_listed(exit.batch, outcomes);
  if (!may_show(exit.batch)) {
    protocol::Result result = exit.result;
    result.status = Status::flaky;
    result.message += "\nThat did not happen again; this is the last case that the worker ran";
    attribute(outcomes, unlisted.empty() ? exit.batch : unlisted, result, {});
    return;
  }
  const Batch suspects = bisect(exit.batch, shows, limit);
  const bool is_listed = std::find(unlisted.begin(), unlisted.end(), suspects.back()) == unlisted.end();
  attribute(outcomes, suspects, exit.result, {});
  if (is_listed && !unlisted.empty() && may_show(unlisted)) {
    attribute(outcomes, bisect(unlisted, shows, limit), exit.result, {});
  }
}

// Whether a kernel check fails when it is built with these others, which are not run.
bool fails_in_company(const Task& task, Batch company, const Settings& settings) {
  company.insert(company.begin(), task);
  std::vector<Outcome> done = supervisor::attempt(company, settings, [](Outcome&) { return false; }).outcomes;
  return !done.empty() && is_failure(done[0].result.status);
}

bool confirm_in_company(Outcome& failure, const Settings& settings, const TimeLimit& limit) {
  const auto fails_with = [&](const Batch& company) { return fails_in_company(failure.task, company, settings); };
  if (failure.earlier.empty() || !fails_with(failure.earlier)) return false;
  failure.shows_with = bisect(failure.earlier, fails_with, limit);
  failure.evidence.push_back(fmt::format("it passes alone, and fails when it is built in one program with {}",
                                         support::counted(failure.shows_with.size(), "other case")));
  return true;
}

/// Says whether the failure is real and its own.
bool confirm(std::vector<Outcome>& outcomes, Outcome& failure, const Settings& settings, const TimeLimit& limit) {
  const auto fails_after = [&](Batch batch) {
    batch.push_back(failure.task);
    // In the first pass, an earlier case may have built its program.
    const auto result = last_result(batch, settings, failure.build.source.empty() ? &failure.build : nullptr);
    // A repeat that never got to its work confirms nothing, and shows what else may have gone wrong the first time.
    if (result && result->fault.driver_status != failure.result.fault.driver_status &&
        result->fault.obstacle != protocol::Obstacle::none)
      failure.result.fault.obstacle = result->fault.obstacle;
    return result && is_failure(result->status);
  };
  const int tries = failure.result.status == Status::timeout ? 1 : repeats;
  int failed = 0;
  for (int count = 0; count < tries; ++count) {
    failed += fails_after({}) ? 1 : 0;
  }
  if (support::is_interrupted()) return false;
  if (failed == tries) {
    failure.evidence.emplace_back("it fails again when run alone in a new worker");
    return true;
  }
  const bool shares_program = failure.task.info->shares_program;
  if (failed == 0 && shares_program && confirm_in_company(failure, settings, limit)) return true;
  const bool is_victim = failed == 0 && !shares_program && !failure.earlier.empty() && fails_after(failure.earlier);
  const Batch suspects = is_victim ? bisect(failure.earlier, fails_after, limit) : Batch();
  const auto alone = is_victim && fails_after(suspects) ? last_result({failure.task}, settings) : std::nullopt;
  if (!alone || is_failure(alone->status)) {
    failure.result.status = Status::flaky;
    failure.evidence.push_back(
        fmt::format("it passed {} of {} times when run alone in a new worker", tries - failed, tries));
    return false;
  }
  const std::string victim = failure.result.name;
  protocol::Result charge = failure.result;
  charge.status = Status::fail;
  charge.fault = {.call = charge.fault.call, .driver_status = charge.fault.driver_status};
  charge.message = fmt::format("it passes, but makes the later case {} fail: {}", victim, charge.message);
  attribute(outcomes, suspects, charge, {failure.task});
  failure.result = *alone;
  failure.result.message = "passes alone; it had failed because of " + suspects.back().info->name;
  return false;
}

// Each binding has a script of its own, in a folder that is named as that of its logs is.
std::filesystem::path choose_path(const Outcome& failure, const supervisor::Reduced& reduced) {
  if (!reduced.smallest.reproducer.ends_with(".py")) return record::reproducer_path(result_of(failure));
  const std::filesystem::path log = record::log_path(result_of(failure));
  return ("reproducers" / log.parent_path().filename() / log.filename()).replace_extension(".py");
}

// Of the names that a worker gives, only the last part counts, so that no file lands outside the report's folder.
void attach_files(const supervisor::Reduced& reduced, const std::filesystem::path& path, record::Finding& finding) {
  const auto attach = [&](const std::filesystem::path& name, const std::filesystem::path& to) {
    const auto contents = support::read_file(reduced.folder->path() / name.filename(), largest_data);
    if (contents) finding.reproducer_files[to] = *contents;
    return contents.has_value();
  };
  if (reduced.smallest.reproducer.empty() || !attach(reduced.smallest.reproducer, path)) return;
  finding.reproducer = path;
  for (const std::filesystem::path name : reduced.smallest.data) {
    attach(name, path.parent_path() / name.filename());
  }
}

}  // namespace

void trace_bad_exits(supervisor::FirstPass& pass, const Settings& settings) {
  const TimeLimit limit(time_for_exits);
  // Raw driver cases first, since they settle the blame; then the quickest to trace.
  std::stable_sort(pass.bad_exits.begin(), pass.bad_exits.end(), [](const auto& left, const auto& right) {
    const auto rank = [](const Batch& batch) { return std::pair(!is_raw(batch[0].info->layer), batch.size()); };
    return rank(left.batch) < rank(right.batch);
  });
  for (const supervisor::BadExit& exit : pass.bad_exits) {
    trace_bad_exit(pass.outcomes, exit, settings, limit);
  }
}

void confirm_failures(std::vector<Outcome>& outcomes, const Settings& settings) {
  const TimeLimit limit(time_for_repeats);
  std::map<std::tuple<const supervisor::Target*, const supervisor::Suite*, std::string>, int> confirmed;
  for (Outcome& outcome : outcomes) {
    if (!is_failure(outcome.result.status) || !outcome.evidence.empty() || !limit.remains()) continue;
    // A fault of the hardware need not come again, and is no less real for that.
    if (!outcome.result.fault.hardware.empty()) continue;
    if (!outcome.result.fault.program.empty() && !is_overrun(outcome.result)) continue;
    int& alike = confirmed[{outcome.task.target, outcome.task.suite, signature(outcome)}];
    if (alike >= (outcome.result.status == Status::timeout ? 1 : enough_confirmed)) continue;
    alike += confirm(outcomes, outcome, settings, limit) ? 1 : 0;
  }
}

void add_reproducers(std::vector<record::Finding>& findings, const std::vector<Outcome>& outcomes,
                     const Settings& settings, std::size_t jobs) {
  const TimeLimit limit(time_for_reproducers);
  std::vector<Batch> batches;
  std::vector<std::pair<record::Finding*, const Outcome*>> wanted;
  for (record::Finding& finding : findings) {
    const auto place = std::ranges::find_if(finding.results, [&](std::size_t index) {
      const protocol::Result& result = outcomes[index].result;
      // A user's launch that was refused never reached the driver.
      return outcomes[index].task.info->is_reducible &&
             (result.fault.program.empty() || result.symptom != Symptom::error);
    });
    if (place == finding.results.end()) continue;
    batches.push_back({outcomes[*place].task});
    wanted.emplace_back(&finding, &outcomes[*place]);
  }
  schedule(batches, jobs, settings, [&](const Batch& batch) {
    const auto [finding, failure] = wanted[&batch - batches.data()];
    const bool was_reduced = failure->reduced.folder != nullptr;
    if (!was_reduced && !limit.remains()) return;
    const std::optional<supervisor::Reduced> reduced = was_reduced ? failure->reduced : reduce(*failure, settings);
    if (!reduced) return;
    attach_files(*reduced, choose_path(*failure, *reduced), *finding);
    if (failure != &outcomes[finding->results.front()]) return;
    finding->source = reduced->smallest.source;
    if (!was_reduced) std::ranges::copy(reduced->smallest.evidence, std::back_inserter(finding->evidence));
    if (is_compiled_wrongly(*failure, *finding)) question_compilers(*failure, limit.remains(), *finding);
  });
}

std::optional<Shrunk> shrink(const Outcome& failure, Settings settings) {
  const auto& parameters = failure.task.info->parameters;
  const Symptom symptom = failure.result.symptom;
  const bool repeatable = failure.result.status != Status::flaky && failure.shows_with.empty() &&
                          (failure.result.fault.program.empty() || symptom != Symptom::error) &&
                          failure.result.fault.obstacle != protocol::Obstacle::no_device;
  if (!parameters.contains("n") || !repeatable || symptom == Symptom::hang || symptom == Symptom::crash_at_exit)
    return std::nullopt;

  const TimeLimit limit(time_for_shrinking);
  std::int64_t passing = 0;
  std::int64_t failing = settings.size.value_or(std::strtoll(parameters.at("n").c_str(), nullptr, 10));
  std::optional<Shrunk> smallest;
  // Small sizes are quick to run, so the search climbs to the edge before it halves.
  while (passing + 1 < failing && limit.remains()) {
    settings.size = std::min(8 * passing + 1, (passing + failing) / 2);
    const auto result = last_result({failure.task}, settings);
    if (result && is_failure(result->status) && signature({failure.task, *result}) == signature(failure)) {
      failing = *settings.size;
      smallest = {failing, false, result->message};
    } else {
      passing = *settings.size;
    }
  }
  if (smallest) smallest->is_edge = passing > 0 && passing + 1 == failing;
  return smallest;
}

}  // namespace gpuassay::diagnosis
