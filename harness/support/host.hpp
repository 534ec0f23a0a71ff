#pragma once

// What this process knows of its machine.

#include <cstddef>
#include <string>

namespace gpuassay::support {

std::string host_name();

/// An environment variable, or nothing if it is not set.
std::string variable(const char* name);

/// The host memory that this process could still take without swapping or meeting a limit: the least that
/// the kernel, its control groups and its address-space limit allow.
std::size_t available_host_bytes();

/// The host memory that a case is taken to need: its input, the expected result and the downloaded one, which
/// for the usual two arrays is half as much again as on the device.
inline std::size_t host_bytes_for(std::size_t device_bytes, bool device_shares_host_memory) {
  return device_bytes / 2 * (device_shares_host_memory ? 5 : 3);
}

}  // namespace gpuassay::support
