// The commands `check` and `bench`.

#include <fmt/chrono.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <set>

#include "cli/bindings.hpp"
#include "cli/breakdowns.hpp"
#include "cli/commands.hpp"
#include "cli/floors.hpp"
#include "cli/follow_up.hpp"
#include "cli/terminal.hpp"
#include "diagnosis/investigation.hpp"
#include "protocol/text.hpp"
#include "reports/report_folder.hpp"
#include "supervisor/installation.hpp"
#include "supervisor/interruption.hpp"
#include "supervisor/rounds.hpp"

namespace gpuassay::cli {
namespace {

using protocol::Status;
using supervisor::Outcome;
using supervisor::Task;

constexpr double quick_timeout_seconds = 60;
constexpr double full_timeout_seconds = 600;
// A --timeout that is meant for cases must not make a slow driver look hung while it is listed.
constexpr double shortest_listing_seconds = 10;
constexpr std::size_t most_default_jobs = 8;
// A processor's speed drifts from one second and one process to the next, by far more than one run's samples show.
constexpr std::size_t rounds_on_processor = 4;

std::size_t default_jobs() {
  cpu_set_t cores;
  const int count = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return std::min<std::size_t>(count, most_default_jobs);
}

std::vector<diagnosis::Defect> load_defects(const CheckOptions& options) {
  std::vector<std::string> files = options.expect;
  if (options.default_expect) files.push_back(supervisor::shipped_defects());
  std::vector<diagnosis::Defect> defects;
  for (const std::string& file : files) {
    const std::vector<diagnosis::Defect> more = diagnosis::read_defects(file);
    defects.insert(defects.end(), more.begin(), more.end());
  }
  return defects;
}

reports::Report start_report(const CheckOptions& options) {
  const protocol::Tier tier = options.selection.tier;
  utsname system{};
  uname(&system);
  const char* commit = std::getenv("GPUASSAY_COMMIT");
  return {.settings = {.seed = options.seed ? *options.seed : std::random_device()(),
                       .tier = tier,
                       .memory_budget = options.memory_budget,
                       .size = options.size,
                       .timeout_seconds = options.timeout_seconds.value_or(
                           tier == protocol::Tier::quick ? quick_timeout_seconds : full_timeout_seconds)},
          .started = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr))),
          .host = protocol::clean_text(system.nodename),
          .commit = protocol::clean_text(commit != nullptr ? commit : ""),
          .shard = fmt::format("{}/{}", options.selection.shard.index, options.selection.shard.count)};
}

// Found out before the run, rather than after it.
void require_writable(const std::string& file) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::absolute(file, error);
  const std::filesystem::path needed = std::filesystem::exists(path, error) ? path : path.parent_path() / ".";
  const bool is_folder = std::filesystem::is_directory(path, error);
  if (!is_folder && access(needed.c_str(), W_OK) == 0) return;
  throw supervisor::UsageError(fmt::format("cannot write {}: {}", file, std::strerror(is_folder ? EISDIR : errno)));
}

/// One run of the chosen cases on the chosen devices.
class Run {
 public:
  Run(const CheckOptions& options, const std::vector<Task>& cases)
      : options_(options),
        report_(start_report(options)),
        defects_(load_defects(options)),
        jobs_(options.jobs.value_or(default_jobs())),
        inventory_(std::max(options.timeout_seconds.value_or(listing_seconds), shortest_listing_seconds)) {
    std::vector<const supervisor::Target*> targets;
    if (!supervisor::is_interrupted()) targets = select_targets(inventory_, options.selection);
    report_.libraries = {inventory_.libraries.begin(), inventory_.libraries.end()};
    for (const supervisor::Target* target : targets) {
      report_.devices.push_back(target->device);
    }
    tasks_ = assign_targets(cases, targets);
    if (!options.out) return;
    // Until the real report replaces it, this one says that nothing has been shown.
    folder_.emplace(*options.out);
    for (const Task& task : tasks_) {
      report_.outcomes.push_back(
          {task, {.name = task.info->name, .message = "the run has not ended; see results.jsonl"}});
    }
    folder_->write(report_);
  }

  void execute(const Bindings& bindings, const std::vector<Task>& cases) {
    const Progress progress;
    std::size_t done = 0;
    std::size_t failed = 0;
    supervisor::FirstPass pass = run_tasks(tasks_, report_.settings, jobs_, [&](Outcome& outcome) {
      apply_defects(defects_, outcome);
      if (folder_) folder_->add(outcome);
      failed += is_failure(outcome.result.status) ? 1 : 0;
      progress.show(fmt::format("[{}/{}, {} failed] {} {}", ++done, tasks_.size(), failed,
                                outcome.task.target->device.id, outcome.result.name));
    });
    time_again(pass, progress);
    progress.show("looking into the failures");
    // Findings point into the outcomes, so those must not move again.
    pass.outcomes.reserve(pass.outcomes.size() + inventory_.searches.size() + bindings.size());
    const diagnosis::Investigation investigation{report_.settings, jobs_, defects_,
                                                 select_cases(bindings.witnesses(), {.tier = protocol::Tier::full}),
                                                 [&](const supervisor::Settings& settings, const Outcome& failure) {
                                                   return rerun_command(options_, settings, failure);
                                                 }};
    report_.findings = investigation.conduct(pass);
    report_.outcomes = std::move(pass.outcomes);
    apply_floors(options_, defects_, report_);
    bindings.add_to(report_, cases, defects_);
    breakdowns_.add_to(report_, inventory_, options_, defects_);
    const auto was_not_run = [](const Outcome& outcome) { return outcome.result.status == Status::not_run; };
    report_.complete =
        !supervisor::is_interrupted() && std::none_of(report_.outcomes.begin(), report_.outcomes.end(), was_not_run);
    report_.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  int conclude() const {
    const reports::Verdict verdict = verdict_of(report_);
    print(format_summary(report_, wants_colour()));
    if (inventory_.targets.empty() && verdict != reports::Verdict::incomplete) {
      print("\nThere is no device. What may hide one:\n" + format_problems(inventory_));
    }
    if (folder_) folder_->write(report_);
    if (options_.out) print("Reports are in " + protocol::clean_text(*options_.out) + "\n");
    if (options_.write_expect) write_expectations(*options_.write_expect);
    if (verdict == reports::Verdict::nothing_checked && !options_.require_device) return nothing_checked;
    return verdict == reports::Verdict::passed ? all_is_well : something_failed;
  }

 private:
  // The file may be the one that --expect read, whose entries for the cases that did not run would be lost.
  void write_expectations(const std::string& file) const {
    if (!supervisor::is_interrupted()) return reports::write_file(file, format_expectations(report_));
    print("The run was interrupted, so " + protocol::clean_text(file) + " was not written\n");
  }

  void time_again(supervisor::FirstPass& pass, const Progress& progress) {
    const auto rounds_on = [&](const protocol::DeviceRecord& device) {
      return options_.rounds.value_or(options_.benchmarks_only && device.kind == "cpu" ? rounds_on_processor : 1);
    };
    run_further_rounds(pass, report_.settings, jobs_, rounds_on, [&](Outcome& outcome) {
      if (folder_ && is_failure(outcome.result.status)) folder_->add(outcome);
      progress.show(fmt::format("[timing again] {} {}", outcome.task.target->device.id, outcome.result.name));
    });
  }

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const CheckOptions& options_;
  reports::Report report_;
  std::vector<diagnosis::Defect> defects_;
  std::size_t jobs_;
  supervisor::Inventory inventory_;
  Breakdowns breakdowns_;
  std::vector<Task> tasks_;
  std::optional<reports::ReportFolder> folder_;
};

int check_bindings(const CheckOptions& options) {
  Bindings bindings(options);
  std::vector<supervisor::Suite>& suites = bindings.suites();
  for (supervisor::Suite& suite : suites) {
    if (options.benchmarks_only) std::erase_if(suite.cases, [](const auto& info) { return info.measures.empty(); });
  }
  const std::vector<Task> cases = suites.empty() ? std::vector<Task>() : select_cases(suites, options.selection);
  if (options.list) {
    std::set<std::string> listed;
    for (const Task& task : cases) {
      if (listed.insert(task.info->name).second) print(task.info->name + "\n");
    }
    for (const std::string& complaint : bindings.complaints()) {
      fmt::print(stderr, "{}\n", complaint);
    }
    return bindings.complaints().empty() ? all_is_well : something_failed;
  }
  if (!options.floors.empty() && !suites.empty())
    require_measured(options.floors,
                     select_cases(suites, {.filters = options.selection.filters, .tier = options.selection.tier}));
  Run run(options, cases);
  run.execute(bindings, cases);
  return run.conclude();
}

}  // namespace

int check(const CheckOptions& options) {
  if (options.write_expect) require_writable(*options.write_expect);
  try {
    return check_bindings(options);
  } catch (const std::runtime_error&) {
    // An earlier run's report must not pass for this one's.
    if (supervisor::is_interrupted() && options.out) reports::ReportFolder(*options.out).write(start_report(options));
    throw;
  }
}

}  // namespace gpuassay::cli
