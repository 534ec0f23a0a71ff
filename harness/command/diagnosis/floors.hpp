#pragma once

// The only way in which throughput decides an exit status.

#include "supervisor/task.hpp"

namespace gpuassay::diagnosis {

/// The least speed that the user accepts of some measurements.
struct Floor {
  std::string pattern;
  double fraction_of_copy = 0;

  /// A UsageError if none of these cases measures what it matches, since it could never fail.
  void require_measured(const std::vector<supervisor::Task>& cases) const;
  /// Fails a benchmark that is under it, and says whether it did. Peers and simulators are exempt.
  bool fail_if_under(supervisor::Outcome& outcome) const;
};

}  // namespace gpuassay::diagnosis
