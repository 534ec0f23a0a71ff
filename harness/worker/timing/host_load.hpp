#pragma once

#include <optional>

namespace gpuassay::timing {

/// Watches what else the machine does, from the moment that it is made.
class HostLoad {
 public:
  /// The share of this process's cores that other processes, or the hypervisor, have had since. None if the system
  /// does not say.
  std::optional<double> share_of_others() const;

 private:
  struct Reading {
    int cores = 0;
    double all_seconds = 0;
    double busy_seconds = 0;
    double own_seconds = 0;
  };

  static Reading read();

  Reading start_ = read();
};

}  // namespace gpuassay::timing
