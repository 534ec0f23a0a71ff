#include "nightly/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "history/read_run.hpp"
#include "support/calendar.hpp"
#include "support/errors.hpp"
#include "support/interruption.hpp"
#include "support/text.hpp"

namespace gpuassay::nightly {
namespace {

using external::Ending;
using history::LoadedRun;

constexpr double listing_limit_seconds = 300;

Command joined(Command command, const Command& more) {
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

// A login node may be unable to list cases at all. That is not the user's mistake, so only a refusal counts.
std::optional<std::string> refusal_of(const Command& command) {
  const Ending listing = external::capture(joined(command, {"--list"}), listing_limit_seconds);
  if (listing.status != support::bad_usage) return std::nullopt;
  constexpr std::string_view prefix = "gpuassay: ";
  const std::string message = listing.errors.substr(listing.errors.starts_with(prefix) ? prefix.size() : 0);
  return message.substr(0, message.find_last_not_of('\n') + 1);
}

// check times the quick benchmarks too, and one night should give a series one point.
void drop_measured_again(LoadedRun& earlier, const LoadedRun& later) {
  std::set<std::array<std::string, 3>> again;
  const auto key_of = [](const auto& entry) { return std::array{entry.device, entry.binding, entry.name}; };
  std::ranges::transform(later.measurements, std::inserter(again, again.end()), key_of);
  std::erase_if(earlier.measurements, [&](const auto& measurement) { return again.contains(key_of(measurement)); });
  std::ranges::transform(later.results, std::inserter(again, again.end()), key_of);
  for (record::Result& result : earlier.results) {
    if (again.contains(key_of(result))) result.peak_bytes = 0;
  }
}

// A stage's command without its filters.
Command start_of(const NightlyOptions& options, const std::string& name) {
  Command program{std::filesystem::read_symlink("/proc/self/exe").string()};
  if (options.commit) {
    // env would take a program whose path has an "=" for one more variable.
    program =
        joined({"/bin/sh", "-c", R"(export GPUASSAY_COMMIT="$1"; shift; exec "$@")", "sh", *options.commit}, program);
  }
  Command arguments = options.passed_on;
  for (const std::string& device : options.devices) {
    arguments = joined(arguments, {"--device", device});
  }
  return joined(joined(program, {name}), arguments);
}

}  // namespace

std::vector<Stage> plan_stages(const NightlyOptions& options) {
  Stage check{"check", start_of(options, "check")};
  Stage bench{"bench", start_of(options, "bench")};
  if (options.repeat_seconds) {
    if (*options.repeat_seconds >= options.limit_seconds)
      throw support::UsageError(
          fmt::format("--for must be shorter than --time-limit, which is {:g} s", options.limit_seconds));
    check.command = joined(check.command, {"--for", fmt::format("{:f}s", *options.repeat_seconds)});
  }
  bool check_has_work = options.filters.empty();
  bool bench_has_work = options.filters.empty() && !options.skips_bench;
  if (const auto refusal = check_has_work ? refusal_of(check.command) : std::nullopt) {
    throw support::UsageError(*refusal);
  }
  // Each stage gets the filters that match something of its own.
  for (const std::string& filter : options.filters) {
    const Command argument{"--filter", filter};
    const std::optional<std::string> refusal = refusal_of(joined(start_of(options, "check"), argument));
    const bool suits_bench = !options.skips_bench && !refusal_of(joined(start_of(options, "bench"), argument));
    if (refusal && !suits_bench) throw support::UsageError(*refusal);
    if (!refusal) check.command = joined(check.command, argument);
    if (suits_bench) bench.command = joined(bench.command, argument);
    check_has_work |= !refusal;
    bench_has_work |= suits_bench;
  }
  std::vector<Stage> stages;
  if (check_has_work) stages.push_back(check);
  if (bench_has_work) stages.push_back(bench);
  return stages;
}

// A measurement need not have the name that its case declares, and one such filter would cost all the others.
std::optional<Stage> plan_part(const NightlyOptions& options, const std::string& name,
                               const std::set<std::string>& filters) {
  const Command start = start_of(options, name);
  Stage all{name, start};
  for (const std::string& filter : filters) {
    all.command = joined(all.command, {"--filter", filter});
  }
  if (!refusal_of(all.command)) return all;
  Stage some{name, start};
  for (const std::string& filter : filters) {
    if (!refusal_of(joined(start, {"--filter", filter}))) some.command = joined(some.command, {"--filter", filter});
  }
  return some.command == start ? std::nullopt : std::optional(some);
}

Command Job::command(const Stage& stage) const {
  const Command whole = joined(stage.command, {"--out", (folder / stage.name).string()});
  return shard.empty() ? whole : joined(whole, {"--shard", shard});
}

Job run_here(const std::vector<Stage>& stages, Job job, double limit_seconds) {
  const auto start = support::Clock::now();
  for (const Stage& stage : stages) {
    const Ending ending = external::run_in_view(job.command(stage), limit_seconds - support::seconds_since(start));
    job.was_refused = ending.status == support::bad_usage;
    if (support::is_interrupted()) {
      job.trouble = "the run was cancelled";
    } else if (ending.timed_out) {
      job.trouble = fmt::format("it was stopped at the time limit of {:g} s", limit_seconds);
    } else if (ending.status > support::something_failed && ending.status != support::nothing_checked) {
      job.trouble = fmt::format("{} ended with status {}", stage.name, ending.status);
    }
    if (!job.trouble.empty()) break;
  }
  return job;
}

std::vector<LoadedRun> collect(const std::vector<Stage>& stages, const Job& job, const std::string& night) {
  std::vector<LoadedRun> runs;
  std::string missing = job.trouble;
  const auto note = [&](const std::string& reason) { missing = missing.empty() ? reason : missing; };
  for (const Stage& stage : stages) {
    try {
      runs.push_back(history::read_run((job.folder / stage.name / "report.json").string()));
    } catch (const support::UsageError& error) {
      note(stage.name + " left no report: " + error.what());
      continue;
    }
    if (!runs.back().complete) note(stage.name + " ended early");
    if (runs.back().devices.empty()) note("no device was found");
  }
  if (runs.size() == 2) drop_measured_again(runs[0], runs[1]);
  if (!missing.empty()) {
    if (!job.shard.empty()) missing = "shard " + job.shard + ": " + missing;
    LoadedRun& absent = runs.emplace_back();
    absent.file = job.folder.string();
    absent.host = job.host;
    absent.started = support::format_time(std::time(nullptr));
    absent.shard = job.shard;
    absent.complete = false;
    absent.missing = support::printable_name(missing);
    // The folder tells two such records of one second apart.
    absent.digest = digest_of(absent) + " " + support::printable_name(absent.file);
  }
  for (LoadedRun& run : runs) {
    run.host = job.host.empty() ? "unplaced shards" : support::printable_name(job.host);
    run.night = night;
  }
  return runs;
}

}  // namespace gpuassay::nightly
