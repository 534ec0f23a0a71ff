#pragma once

// What the CUDA hook needs to know of the driver and its sizes.

#include <cuda.h>

#include <optional>

#include "hooks/client.hpp"

namespace gpuassay::watch {

/// The ledger's device for an ordinal, or for the calling thread's context. Each calls the driver.
client::DeviceIndex device_of(CUdevice ordinal);
client::DeviceIndex current_device();

/// The bytes of an array's texels on all its levels, without the padding that the driver keeps to itself.
/// 0 for an array that gets its memory by mapping.
std::uint64_t array_bytes(const CUDA_ARRAY3D_DESCRIPTOR& shape, unsigned levels);

/// What a pitched allocation is likely to take, since only the driver's answer gives the pitch.
std::uint64_t likely_pitched_bytes(std::uint64_t width_bytes, std::uint64_t height);

}  // namespace gpuassay::watch
