#pragma once

// Ways to run a case again that tell one defect from another.

#include <array>
#include <map>
#include <tuple>

#include "supervisor/task.hpp"

namespace gpuassay::diagnosis {

enum class Experiment : std::uint8_t { no_optimisation, no_vectoriser, other_barriers };

/// As files spell them, in their order.
inline constexpr auto experiment_names =
    std::to_array<std::string_view>({"no-optimisation", "no-vectoriser", "other-barriers"});

/// A driver that has no such switch ignores the variable, and the failure stays.
support::Environment switches_for(Experiment experiment);

/// Each is run once, in a worker of its own. One that cannot get the device gives nothing, and is run again when it is
/// next asked for: the run's other workers may have held all that was free.
class Experiments {
 public:
  explicit Experiments(supervisor::Settings settings) : settings_(std::move(settings)) {}

  /// What becomes of a case with its own inputs and size.
  const supervisor::Outcome* run(const supervisor::Task& task);
  /// Whether a failure is gone with this change. For a generated program it is the reduced one that is tried.
  std::optional<bool> is_right_with(Experiment experiment, const supervisor::Outcome& failure);

 private:
  /// By name, since the tasks of a long run do not outlive their round.
  using Key = std::tuple<const supervisor::Target*, const supervisor::Suite*, std::string>;

  supervisor::Settings settings_;
  std::map<Key, supervisor::Outcome> plain_;
  std::map<std::tuple<Key, Experiment, std::optional<std::uint64_t>>, bool> changed_;
};

}  // namespace gpuassay::diagnosis
