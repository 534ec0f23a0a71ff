#pragma once

// The units of a run: a case of a suite on a device, and what came of it.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gpuassay/byte_size.hpp"
#include "record/run.hpp"
#include "supervisor/discovery.hpp"

namespace gpuassay::supervisor {

/// A worker program, and the cases that it has.
struct Suite {
  std::vector<std::string> command;
  std::string binding = record::own_binding;
  std::string version = {};  ///< The binding's, as its worker says.
  std::vector<protocol::CaseInfo> cases = {};
  bool is_python = false;
  std::vector<std::string> choice = {};                 ///< The arguments of `check` that choose it again.
  bool is_users = false;                                ///< Its cases do not come with gpuassay.
  std::vector<protocol::DeviceRecord> devices = {};     ///< That it brings, beside those of the drivers.
  protocol::Axes axes = {};                             ///< That replace those of its grids.
  protocol::Library library = {};                       ///< That its binding stands for, if its worker says.
  std::map<std::string, std::string> unsupported = {};  ///< Why, for the cases that need no worker to say so.
};

struct Task {
  const Suite* suite;
  const Target* target;
  const protocol::CaseInfo* info;
  std::optional<std::uint64_t> seed = {};  ///< If it is a repeat, with another than the run's.

  bool operator==(const Task& other) const {
    return suite == other.suite && target == other.target && info == other.info;
  }
};

/// Whether it is a generated program of a binding's arrays.
inline bool is_array_program(const Task& task) {
  return task.info->is_numbered && task.info->layer == Layer::binding;
}

/// Tasks of one suite and device, for one worker to run in order.
using Batch = std::vector<Task>;

/// How cases are run.
struct Settings {
  std::uint64_t seed = 0;
  protocol::Tier tier = protocol::Tier::quick;
  std::optional<std::size_t> memory_budget = {};
  std::optional<std::int64_t> size = {};
  double timeout_seconds = 0;
  bool shares_hardware = true;  ///< Several workers may use one piece of hardware at once.
  bool varies = false;          ///< This is a run with --for.
  bool unoptimised = false;     ///< This and the next are as in a Request.
  std::string candidate = {};
  double turn_seconds = 0;                                               ///< As in a Request.
  support::Environment environment = {};                                 ///< For workers, beside their device's own.
  support::Clock::time_point until = support::Clock::time_point::max();  ///< No case starts later.
  /// Whether a kernel check is expected to take its program down, and so is not to share one.
  std::function<bool(const Task&)> breaks_programs = [](const Task&) { return false; };
  /// The moves that would only show listed defects again in a generated sequence or array program, as in a Request.
  std::function<std::vector<std::string>(const Task&)> avoids = [](const Task&) { return std::vector<std::string>(); };
  /// In how many processes a benchmark is timed.
  std::function<std::size_t(const Task&)> rounds = [](const Task&) { return 1; };
};

/// The last program that a case built.
struct Build {
  std::string source = {};
  std::string log = {};
};

/// What a reduction left.
struct Reduced {
  std::shared_ptr<const ScratchFolder> folder = {};
  protocol::Reduction smallest = {};
  std::string message = {};  ///< Of the last trial that failed as the case did, as is the build.
  Build build = {};
};

struct Outcome {
  Task task;
  protocol::Result result;
  std::vector<protocol::Measurement> measurements = {};
  std::vector<protocol::Headroom> headroom = {};
  std::string log = {};
  Batch earlier = {};                      ///< For a failure, what its worker had run before it, or built with it.
  Batch shows_with = {};                   ///< What must run after it for its failure to show.
  std::vector<std::string> evidence = {};  ///< What running it again has shown.
  Build build = {};                        ///< For a failure.
  Reduced reduced = {};
  std::vector<protocol::Reading> readings = {};
  std::set<std::size_t> listed = {};  ///< The known defects that account for its failure, or for a part of it.
  std::string focus = {};             ///< If they account for a part, the example of a Miss that they leave.
};

/// What a worker takes beyond its cases' needs: a context on a GPU, or a compiler on the host.
inline constexpr std::size_t worker_bytes = 640 * MiB;

/// The device memory that a task needs, at the run's size if it has one.
std::size_t need_of(const Task& task, std::optional<std::int64_t> size);
/// Whether the task and its worker's contexts may not fit in what is free.
bool is_tight(const Task& task, std::optional<std::int64_t> size);

/// An outcome's result, as the record of a run has it.
record::Result result_of(const Outcome& outcome);
/// Adds its result and its figures to the record of a run.
void add_outcome(record::Run& run, const Outcome& outcome);

}  // namespace gpuassay::supervisor
