#pragma once

#include <map>
#include <string>

#include "gpuassay/device.hpp"

namespace gpuassay::timing {

/// Reads an NVIDIA card's state through NVML, and never changes it. For any other device it knows nothing.
class Monitor {
 public:
  explicit Monitor(const DeviceInfo& device);

  /// Whether heat or power holds the clock under three quarters of its highest now.
  bool is_throttled() const;
  /// Those of clock_mhz, highest_clock_mhz, memory_clock_mhz, celsius and watts that can be read.
  std::map<std::string, double> conditions() const;

 private:
  void* card_ = nullptr;
  unsigned highest_clock_ = 0;
};

}  // namespace gpuassay::timing
