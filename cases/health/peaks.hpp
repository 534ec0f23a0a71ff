#pragma once

// The most that a device's hardware allows, from what it says of itself. Nothing here is guessed.

#include "gpuassay/dtype.hpp"
#include "timing/monitor.hpp"

namespace gpuassay::cases {

/// Bytes or operations a second, and the figures that give them. The rate is 0 if it cannot be known.
struct Peak {
  double rate = 0;
  std::string from = {};
};

Peak memory_peak(const timing::Build& build);
Peak link_peak(const timing::Build& build);
Peak arithmetic_peak(const timing::Build& build, const DeviceInfo& device, const Dtype& type);
/// For dense matrices whose elements have so many bits.
Peak matrix_peak(const timing::Build& build, const DeviceInfo& device, int bits);

}  // namespace gpuassay::cases
