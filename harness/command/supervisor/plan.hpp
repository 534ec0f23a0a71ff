#pragma once

// Choosing what to run.

#include <string>
#include <vector>

#include "supervisor/task.hpp"
#include "support/errors.hpp"

namespace gpuassay::supervisor {

/// Part `index` of `count`, counted from 1.
struct Shard {
  std::size_t index = 1;
  std::size_t count = 1;
};

struct Selection {
  std::vector<std::string> devices = {};  ///< Parts of ids or names. With none, all.
  std::vector<std::string> filters = {};  ///< Patterns for names. With none, all.
  protocol::Tier tier = protocol::Tier::quick;
  Shard shard = {};
};

/// The name of a result that says why a binding ran no case.
inline constexpr const char* start_case = "binding/start";

/// A Python binding that does not import.
struct FailedImport {
  Suite suite;
  protocol::Result result;
  protocol::Problem problem;
};

/// Asks the suite's worker for its cases. Throws std::runtime_error if it cannot say.
void list_cases(Suite& suite, double timeout_seconds);

/// The targets that the selection names, or a UsageError that lists those present.
std::vector<const Target*> select_targets(const Inventory& inventory, const Selection& selection);

/// The selected cases as tasks without a device, or a UsageError for a filter that matches none.
std::vector<Task> select_cases(const std::vector<Suite>& suites, const Selection& selection);

/// Each case on each target that it applies to, with the raw driver cases first.
std::vector<Task> assign_targets(const std::vector<Task>& cases, const std::vector<const Target*>& targets);

/// Adds the numbered cases that these filters name in full.
void add_named_numbers(Suite& suite, const std::vector<std::string>& filters);

/// How many tasks like this one a worker is given at most.
std::size_t batch_length(const Task& task);

/// Groups tasks for workers: by device, suite and group, with large, exclusive and lone cases apart.
std::vector<Batch> make_batches(const std::vector<Task>& tasks, const Settings& settings);

}  // namespace gpuassay::supervisor
