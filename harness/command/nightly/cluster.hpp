#pragma once

// Asking Slurm, through its commands.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "external/programs.hpp"
#include "nightly/nightly.hpp"

namespace gpuassay::nightly {

using external::Ending;
using support::Command;

/// Runs one of Slurm's commands. A UsageError if it is not installed.
Ending ask_slurm(const Command& command);

/// Why such a command failed, on one line.
std::string complaint_of(const Ending& ending);

struct Node {
  std::string name;
  std::string unusable;     ///< Its state, such as "down", if that keeps it from taking a job.
  double most_minutes = 0;  ///< Its partition's limit for a job.
};

/// The nodes that the options name. With none named, those of the partition that have the resource of --gres.
std::vector<Node> choose_nodes(const SlurmOptions& options);

struct QueueEntry {
  std::string state;  ///< Such as PENDING, RUNNING or NODE_FAIL.
  std::string node;
  std::string reason;
};

/// The jobs of that name by id, with those that ended lately. None if the controller does not answer.
std::optional<std::map<std::string, QueueEntry>> read_queue(const std::string& job_name);

}  // namespace gpuassay::nightly
