#pragma once

// One machine's share of a night's work.

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "external/programs.hpp"
#include "history/loaded_run.hpp"
#include "nightly/nightly.hpp"

namespace gpuassay::nightly {

using support::Command;

/// `check` or `bench`, without the arguments that differ from job to job.
struct Stage {
  std::string name;
  Command command;
};

/// The stages that the options ask for. A UsageError if check or bench would refuse them.
std::vector<Stage> plan_stages(const NightlyOptions& options);

/// One of them, for only what these filters match. None if they match nothing.
std::optional<Stage> plan_part(const NightlyOptions& options, const std::string& name,
                               const std::set<std::string>& filters);

struct Job {
  std::filesystem::path folder = {};  ///< Its stages write their reports in folders under this.
  std::string host = {};              ///< Empty while Slurm has not chosen one.
  std::string shard = {};
  std::string trouble = {};  ///< Why it did not get to its end.
  bool was_refused = false;  ///< A stage ended with the status of bad usage.

  Command command(const Stage& stage) const;
};

Job run_here(const std::vector<Stage>& stages, Job job, double limit_seconds);

/// What a job left behind, and after that a record of what is missing, if anything is.
std::vector<history::LoadedRun> collect(const std::vector<Stage>& stages, const Job& job, const std::string& night);

/// The name of the stage that left such a run.
inline std::string stage_of(const history::LoadedRun& run) {
  return std::filesystem::path(run.file).parent_path().filename();
}

}  // namespace gpuassay::nightly
