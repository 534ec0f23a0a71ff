// The commands `check` and `bench`.

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <memory>
#include <set>

#include "check/axes.hpp"
#include "check/forecast.hpp"
#include "check/journal.hpp"
#include "check/limits.hpp"
#include "check/repeats.hpp"
#include "check/rerun.hpp"
#include "check/setup.hpp"
#include "check/suites.hpp"
#include "diagnosis/assembler.hpp"
#include "diagnosis/defects_file.hpp"
#include "diagnosis/doctor.hpp"
#include "diagnosis/excuses.hpp"
#include "diagnosis/findings.hpp"
#include "diagnosis/investigation.hpp"
#include "diagnosis/startup.hpp"
#include "reports/report.hpp"
#include "supervisor/rounds.hpp"
#include "support/interruption.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace gpuassay::check {
namespace {

using record::Verdict;
using supervisor::Outcome;
using supervisor::Task;
using support::print;

constexpr std::size_t most_default_jobs = 8;
constexpr std::size_t most_jobs_in_long_run = 32;
// A processor's speed drifts from one second and one process to the next, by far more than one run's samples show.
constexpr std::size_t rounds_on_processor = 4;
// One round of a larger benchmark takes a processor many seconds.
constexpr std::size_t largest_repeated_need = 256 * MiB;

std::size_t default_jobs(const CheckOptions& options) {
  cpu_set_t cores;
  const int count = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return std::min<std::size_t>(count, options.repeat_seconds ? most_jobs_in_long_run : most_default_jobs);
}

std::size_t count_names(const std::vector<Task>& cases) {
  std::set<std::string_view> names;
  for (const Task& task : cases) {
    names.insert(task.info->name);
  }
  return names.size();
}

/// Runs the chosen cases on the chosen devices, and makes the record of that.
class Checker {
 public:
  Checker(const CheckOptions& options, const Suites& suites, const std::vector<Task>& cases,
          reports::ReportFolder* folder)
      : options_(options), folder_(folder), defects_(with_shipped(expected_, options, suites, settings_)) {
    if (options.write_expect) written_.emplace(*options.write_expect, expected_);
    for (const supervisor::Suite& suite : suites.chosen) {
      std::ranges::for_each(suite.devices, std::bind_front(&supervisor::Inventory::bring, &inventory_));
    }
    if (!support::is_interrupted()) targets_ = select_targets(inventory_, options.selection);
    run_.libraries = {inventory_.libraries.begin(), inventory_.libraries.end()};
    for (const supervisor::Target* target : targets_) {
      run_.devices.push_back(target->device);
    }
    tasks_ = assign_targets(cases, targets_);
    settings_.breaks_programs = [this](const Task& task) { return defects_.is_listed_as_breaking(task); };
    settings_.avoids = [this](const Task& task) { return defects_.find_avoided(task); };
    settings_.rounds = std::bind_front(&Checker::rounds_of, this);
    if (folder_ == nullptr) return;
    record::Run unfinished = run_;
    add_failed_starts(unfinished, suites);
    journal_ = std::make_unique<Journal>(*folder_, std::move(unfinished), tasks_, [this](const Outcome& failure) {
      return rerun_command(options_, settings_, failure);
    });
  }

  void execute(const Suites& suites, const std::vector<Task>& cases) {
    const support::Progress progress;
    std::size_t done = 0;
    std::size_t failed = 0;
    Forecast forecast;
    for (const Task& task : tasks_) {
      if (options_.benchmarks_only) forecast.expect(task, rounds_of(task));
    }
    supervisor::FirstPass pass = run_tasks(tasks_, settings_, jobs_, [&](Outcome& outcome) {
      settle(outcome);
      if (journal_) journal_->add(outcome);
      failed += is_failure(outcome.result.status) ? 1 : 0;
      progress.show(fmt::format("[{}/{}, {} failed{}] {} {}", ++done, tasks_.size(), failed, forecast.after(outcome),
                                outcome.task.target->device.id, outcome.result.name));
    });
    catch_up(pass);
    time_again(pass, progress, forecast);
    if (options_.repeat_seconds) repeat(pass, progress, *options_.repeat_seconds);
    progress.show("looking into the failures");
    std::vector<diagnosis::Floor> floors = options_.floors;
    for (diagnosis::Floor& floor : floors) {
      floor.may_be_idle = options_.selection.shard.count > 1;
    }
    const diagnosis::Investigation investigation{settings_,
                                                 jobs_,
                                                 defects_,
                                                 floors,
                                                 select_cases(suites.controls, {.tier = protocol::Tier::full}),
                                                 std::bind_front(rerun_command, std::cref(options_))};
    investigation.conduct(pass, run_);
    if (options_.strict) investigation.fail_fixed(pass.outcomes, run_);
    outcomes_ = std::move(pass.outcomes);
    rate_by_limits(run_, investigation.own_cases, targets_, settings_, jobs_);
    diagnosis::add_idle_bindings(run_, cases);
    add_failed_starts(run_, suites);
    run_.complete = !support::is_interrupted() &&
                    std::ranges::count(run_.results, protocol::Status::not_run, &record::Result::status) == 0;
    run_.left_out = count_names(select_cases(suites.chosen, {.tier = protocol::Tier::full})) - count_names(cases);
    run_.seconds = support::seconds_since(start_);
  }

  int conclude() const {
    const Verdict verdict = verdict_of(run_);
    print(reports::format_summary(run_, support::wants_colour()));
    if (inventory_.targets.empty() && verdict != Verdict::incomplete) {
      print("\nThere is no device. What may hide one:\n" + diagnosis::format_problems(inventory_));
    }
    if (folder_ != nullptr) folder_->write(run_);
    if (options_.out) print("Reports are in " + support::clean_text(*options_.out) + "\n");
    if (written_) written_->write(run_, outcomes_, settings_, jobs_);
    if (verdict == Verdict::nothing_checked && !options_.require_device) return support::nothing_checked;
    return verdict == Verdict::passed || verdict == Verdict::only_known ? support::all_is_well
                                                                        : support::something_failed;
  }

 private:
  void add_failed_starts(record::Run& run, const Suites& suites) const {
    for (const supervisor::FailedImport& failure : suites.failed_imports) {
      add_failed_import(run, failure, defects_, listing_command(options_, failure.suite));
    }
    // Someone who named a device that is present is not asking about other drivers.
    const bool wants_all_drivers = options_.selection.devices.empty() || inventory_.targets.empty();
    for (const supervisor::Search& search : inventory_.searches) {
      if (wants_all_drivers) add_failed_listing(run, search, defects_, doctor_command(options_));
    }
  }

  // Until a bad exit is traced, it stands under the last case of its worker.
  void catch_up(const supervisor::FirstPass& pass) {
    if (!journal_) return;
    for (const supervisor::BadExit& exit : pass.bad_exits) {
      Outcome outcome{exit.batch.back(), exit.result};
      outcome.result.name = outcome.task.info->name;
      outcome.shows_with = exit.batch;
      settle(outcome);
      journal_->replace(outcome);
    }
    journal_->flush();
  }

  void settle(Outcome& outcome) {
    settle_status(defects_, settings_, outcome);
    for (protocol::Measurement& measured : outcome.measurements) {
      if (rounds_of(outcome.task) < usual_rounds(outcome.task))
        measured.conditions["usual_rounds"] = rounds_on_processor;
    }
    for (const protocol::Reading& reading : std::exchange(outcome.readings, {})) {
      run_.add(outcome.task.target->device.id, reading);
    }
  }

  std::size_t usual_rounds(const Task& task) const {
    return options_.rounds.value_or(
        options_.benchmarks_only && task.target->device.kind == protocol::Kind::cpu ? rounds_on_processor : 1);
  }

  std::size_t rounds_of(const Task& task) const {
    const bool is_large = !task.suite->is_users && need_of(task, settings_.size) > largest_repeated_need;
    return is_large && !options_.rounds ? 1 : usual_rounds(task);
  }

  void time_again(supervisor::FirstPass& pass, const support::Progress& progress, Forecast& forecast) {
    run_further_rounds(pass, settings_, jobs_, [&](Outcome& outcome) {
      if (journal_ && is_failure(outcome.result.status)) journal_->add(outcome);
      progress.show(fmt::format("[timing again{}] {} {}", forecast.after(outcome), outcome.task.target->device.id,
                                outcome.result.name));
    });
  }

  void repeat(supervisor::FirstPass& pass, const support::Progress& progress, double seconds) {
    supervisor::Settings settings = settings_;
    settings.until = support::after(start_, seconds);
    repeater_.run(
        pass, settings, jobs_, [&](Outcome& outcome) { settle(outcome); },
        [&](const std::string& line) { progress.show(line); },
        [&](Outcome& outcome) {
          if (journal_) journal_->add(outcome);
        },
        [&] { catch_up(pass); });
    run_.repeat_seconds = repeater_.seconds;
    run_.repeated_cases = repeater_.cases;
    run_.new_programs = repeater_.programs;
    run_.new_sequences = repeater_.sequences;
    run_.driver_calls = repeater_.driver_calls;
    std::ranges::copy(repeater_.coverage.describe(), std::back_inserter(run_.notes));
  }

  support::Clock::time_point start_ = support::Clock::now();
  const CheckOptions& options_;
  reports::ReportFolder* folder_;
  supervisor::Settings settings_ = choose_settings(options_);
  record::Run run_ = start_record(options_, settings_);
  std::vector<diagnosis::Defect> expected_ = read_expected(options_);
  diagnosis::KnownDefects defects_;
  std::optional<diagnosis::DefectsFile> written_;
  std::vector<Outcome> outcomes_;
  std::size_t jobs_ = options_.jobs.value_or(default_jobs(options_));
  supervisor::Inventory inventory_{device_listing_seconds(options_)};
  std::vector<const supervisor::Target*> targets_;
  std::vector<Task> tasks_;
  Repeater repeater_;
  std::unique_ptr<Journal> journal_;
};

int list(const Suites& suites, const std::vector<Task>& cases) {
  std::set<std::string> listed;
  for (const Task& task : cases) {
    if (listed.insert(task.info->name).second) print(task.info->name + "\n");
  }
  for (const auto& [suite, result, problem] : suites.failed_imports) {
    fmt::print(stderr, "{}; {}\n", support::first_line(problem.cause, diagnosis::cause_bytes), problem.advice);
  }
  return suites.failed_imports.empty() ? support::all_is_well : support::something_failed;
}

}  // namespace

int check(const CheckOptions& options) {
  diagnosis::require_assembler();
  std::optional<reports::ReportFolder> folder;
  if (options.out && !options.list) folder.emplace(*options.out, start_record(options, choose_settings(options)));
  if (options.write_expect) support::require_writable(*options.write_expect);
  Suites suites = load_suites(options);
  for (supervisor::Suite& suite : suites.chosen) {
    add_named_numbers(suite, options.selection.filters);
    if (options.benchmarks_only) std::erase_if(suite.cases, [](const auto& info) { return info.measures.empty(); });
  }
  const supervisor::Selection& selection = options.selection;
  const std::vector<Task> cases = suites.chosen.empty() ? std::vector<Task>() : select_cases(suites.chosen, selection);
  if (!suites.chosen.empty())
    require_axes(select_cases(suites.chosen, {.filters = selection.filters, .tier = selection.tier}), options.axes);
  if (options.list) return list(suites, cases);
  for (const diagnosis::Floor& floor : options.floors) {
    if (suites.chosen.empty()) break;
    floor.require_measured(select_cases(suites.chosen, {.filters = selection.filters, .tier = selection.tier}));
  }
  Checker checker(options, suites, cases, folder ? &*folder : nullptr);
  checker.execute(suites, cases);
  return checker.conclude();
}

}  // namespace gpuassay::check
