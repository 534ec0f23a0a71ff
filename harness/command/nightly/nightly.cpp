#include "nightly/nightly.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "history/commands.hpp"
#include "history/review.hpp"
#include "history/schema.hpp"
#include "history/store.hpp"
#include "nightly/origin.hpp"
#include "nightly/rises.hpp"
#include "nightly/slurm.hpp"
#include "support/calendar.hpp"
#include "support/errors.hpp"
#include "support/host.hpp"
#include "support/interruption.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace gpuassay::nightly {
namespace {

namespace fs = std::filesystem;
using history::LoadedRun;

fs::path make_folder(const std::string& reports, std::string started) {
  std::erase(started, ':');
  support::make_folder(reports);
  // Hosts that share the reports' folder may start in one second, with one process id.
  for (pid_t number = getpid();; ++number) {
    fs::path folder = fs::absolute(reports) / fmt::format("{}-{}", started, number);
    if (std::error_code taken; !fs::exists(folder, taken) && fs::create_directory(folder)) return folder;
  }
}

bool has_devices_of(history::Database& database, const std::string& host) {
  return database.query("devices_of_other_apis", host, history::imported_api).next();
}

// A job's own output stays in its folder.
void print_receipt(const Job& job, const std::vector<LoadedRun>& runs) {
  std::size_t results = 0;
  for (const LoadedRun& run : runs) {
    results += run.results.size();
  }
  if (results == 0) return;
  support::print(support::clean_text(
      fmt::format("{} sent {}, in {}\n", job.host, support::counted(results, "result"), job.folder.string())));
}

// A device that --device leaves out is not missing, nor is a Google Benchmark program, which nightly never runs.
void excuse_unwanted(history::Review& review, const std::vector<std::string>& wanted) {
  std::erase_if(review.absences, [&](const history::Absence& absence) {
    if (absence.device == nullptr) return false;
    if (absence.device->is_imported) return true;
    const auto names_it = [&](const std::string& part) { return absence.device->is_called(part); };
    return !wanted.empty() && std::none_of(wanted.begin(), wanted.end(), names_it);
  });
}

// Shards add up to one check only if each ran on the same kinds of device, with the same drivers.
void warn_of_unlike_nodes(const std::vector<LoadedRun>& runs) {
  std::map<std::set<std::string>, std::string> hosts;
  for (const LoadedRun& run : runs) {
    std::set<std::string> equipment;
    for (const protocol::DeviceRecord& device : run.devices) {
      equipment.insert(device.name + " with " + device.driver);
    }
    if (!equipment.empty()) hosts.emplace(equipment, run.host);
  }
  if (hosts.size() < 2) return;
  support::print("The shards ran on unlike nodes, so no device got the whole check:\n");
  for (const auto& [equipment, host] : hosts) {
    support::print(fmt::format("  {}: {}\n", host, fmt::join(equipment, "; ")));
  }
}

struct Summary {
  std::string text;
  int status;
};

/// A night's runs, and their way into the history.
class Night {
 public:
  Night(history::Database& database, const NightlyOptions& options, history::Facts origin)
      : database_(database), options_(options), origin_(std::move(origin)) {}

  /// Does the stages' work here or on the cluster, with its reports in a folder under the night's.
  std::vector<Job> work(const std::vector<Stage>& stages, const NightlyOptions& options,
                        const std::string& part = "") const {
    const fs::path folder = part.empty() ? folder_ : folder_ / part;
    if (options.slurm.is_wanted) return run_on_slurm(stages, folder, folder_.filename(), options);
    const double seconds_left = options.limit_seconds - (part.empty() ? 0 : support::seconds_since(start_));
    return {run_here(stages, {folder, options.host.value_or(support::host_name())}, seconds_left)};
  }

  std::vector<LoadedRun> gather(const std::vector<Stage>& stages, const std::vector<Job>& jobs) const {
    std::vector<LoadedRun> runs;
    for (const Job& job : jobs) {
      const std::vector<LoadedRun> more = collect(stages, job, options_.night.value_or(support::date_of(started_)));
      if (options_.slurm.is_wanted) print_receipt(job, more);
      runs.insert(runs.end(), more.begin(), more.end());
    }
    for (LoadedRun& run : runs) {
      if (run.missing.empty()) run.facts.insert(origin_.begin(), origin_.end());
    }
    return runs;
  }

  void store(const std::vector<LoadedRun>& runs) {
    for (const std::optional<std::int64_t>& id : add_runs(database_, runs)) {
      if (id) fresh_.insert(*id);
    }
  }

  /// Measures the times that rose in these runs again, until each is a step or is back at its level.
  void confirm_rises(const std::vector<LoadedRun>& runs) {
    for (std::size_t repeat = 1; repeat < history::confirming_runs && !support::is_interrupted(); ++repeat) {
      const Rises rises = find_rises();
      if (rises.empty()) return;
      const NightlyOptions narrowed = rises.narrow(options_);
      const std::vector<Stage> stages = rises.plan(narrowed, runs);
      if (stages.empty()) return;
      support::print("\n" + rises.text());
      try {
        store(rises.pick(gather(stages, work(stages, narrowed, fmt::format("again-{}", repeat)))));
      } catch (const support::UsageError& refusal) {
        support::print(fmt::format("They cannot be measured again: {}\n", support::clean_text(refusal.what())));
        return;
      }
    }
  }

  /// Sums up what is new.
  Summary conclude(const std::vector<LoadedRun>& runs) const {
    const history::Archive archive(database_);
    history::Review review(archive, fresh_, options_.site.threshold);
    excuse_unwanted(review, options_.devices);
    const std::string news = "\n" + format_news(review, support::wants_colour());
    if (review.has_news()) return {news, support::something_failed};
    if (std::ranges::any_of(review.changes, &history::Change::is_in_doubt)) return {news, history::inconclusive};
    if (std::ranges::any_of(runs, record::checked_anything)) return {news, support::all_is_well};
    return {news + "No case could be checked\n",
            options_.require_device ? support::something_failed : support::nothing_checked};
  }

 private:
  Rises find_rises() const {
    const history::Archive archive(database_);
    return Rises(history::Review(archive, fresh_, options_.site.threshold));
  }

  history::Database& database_;
  const NightlyOptions& options_;
  history::Facts origin_;
  support::Clock::time_point start_ = support::Clock::now();
  std::string started_ = support::format_time(std::time(nullptr));
  fs::path folder_ = make_folder(options_.reports, started_);
  std::set<std::int64_t> fresh_;
};

}  // namespace

int nightly(NightlyOptions options) {
  support::catch_interruptions();
  const fs::path home = fs::path(options.site.database).parent_path();
  if (options.site.out.empty()) options.site.out = home / "site";
  if (options.reports.empty()) options.reports = home / "reports";
  const history::Facts origin = find_origin(options);
  // Whatever can be refused is refused before hours of work.
  const std::vector<Stage> stages = plan_stages(options);
  history::Database database = open_history(options.site.database, history::IfAbsent::create);
  history::Transaction(database, history::Transaction::Access::write).commit();
  prepare_site(options.site);

  Night night(database, options, origin);
  const std::vector<Job> jobs = night.work(stages, options);
  std::vector<LoadedRun> runs = night.gather(stages, jobs);
  if (options.slurm.shards) warn_of_unlike_nodes(runs);
  // Where there has never been a device, its absence is a mistake or a skip. Elsewhere it is news.
  if (!options.slurm.is_wanted && !has_devices_of(database, jobs[0].host)) {
    if (jobs[0].was_refused) return support::bad_usage;
    const bool found_none =
        runs.size() == stages.size() + 1 && jobs[0].trouble.empty() &&
        std::all_of(runs.begin(), runs.end(), [](const LoadedRun& run) { return run.devices.empty(); });
    if (found_none && !options.require_device) runs.pop_back();
  }
  night.store(runs);
  night.confirm_rises(runs);
  const Summary summary = night.conclude(runs);
  // The verdict is the last line, and is not lost if the site cannot be written.
  try {
    write_site(options.site);
  } catch (...) {
    support::print(summary.text);
    throw;
  }
  support::print(summary.text);
  return summary.status;
}

}  // namespace gpuassay::nightly
