#pragma once

#include <cstdint>

#include "gpuassay/device.hpp"

namespace gpuassay::worker {

/// A size that the device can get through. A simulator gets a few scan tiles, and a remainder that differs from
/// size to size.
inline std::int64_t scale(const DeviceInfo& device, std::int64_t count) {
  constexpr std::int64_t whole_part = 8192;
  constexpr std::int64_t remainders = 1021;
  const bool too_large = device.kind == DeviceKind::simulator && count > whole_part + remainders;
  return too_large ? whole_part + count % remainders : count;
}

}  // namespace gpuassay::worker
