#pragma once

// The only way in which throughput decides an exit status.

#include "supervisor/task.hpp"

namespace gpuassay::diagnosis {

/// The least speed that the user accepts of some measurements.
struct Floor {
  std::string pattern;
  double fraction_of_copy = 0;
  bool may_be_idle = false;    ///< What it applies to may be in another shard.
  double percent_of_peak = 0;  ///< If set, it holds in place of the fraction.

  /// As --floor takes it.
  std::string text() const;
  /// A UsageError if none of these cases measures what it matches, since it could never fail.
  void require_measured(const std::vector<supervisor::Task>& cases) const;
  /// If it matches some benchmarks but can judge none of them, fails the first, and gives its index.
  std::optional<std::size_t> fail_if_idle(std::vector<supervisor::Outcome>& outcomes) const;
  /// Fails a benchmark that is under it, or was too throttled to be timed, and says whether it did. Peers and
  /// simulators are exempt.
  bool fail_if_under(supervisor::Outcome& outcome) const;
};

}  // namespace gpuassay::diagnosis
