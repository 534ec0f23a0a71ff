#pragma once

// What the CUDA hook needs to know of the driver and its sizes.

#include <cuda.h>

#include <optional>
#include <vector>

#include "hooks/client.hpp"

namespace gpuassay::watch {

/// The name must be a literal.
void* find_in_driver(const char* name);

/// The arguments must have just the types of the function's parameters.
template <class... Arguments>
CUresult driver_status(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<CUresult (*)(Arguments...)>(find_in_driver(name));
  return function != nullptr ? function(arguments...) : CUDA_ERROR_NOT_SUPPORTED;
}

template <class... Arguments>
bool call_driver(const char* name, Arguments... arguments) {
  return driver_status(name, arguments...) == CUDA_SUCCESS;
}

/// The ledger's device for an ordinal, or for the calling thread's context. Each calls the driver.
client::DeviceIndex device_of(CUdevice ordinal);
client::DeviceIndex current_device();

bool is_capturing(CUstream stream);
/// The stream-ordered pool that an allocation is from, or null.
CUmemoryPool pool_of(CUdeviceptr address);
/// Tells an allocation from any later one at its address. Nothing once the driver has let go of it.
std::optional<std::uint64_t> identity_of(CUdeviceptr address);
/// The device memory that a pool has taken, or that a device has taken for graphs, whether or not it is in use.
std::optional<std::uint64_t> reserved_bytes(CUmemoryPool pool);
std::optional<std::uint64_t> reserved_graph_bytes(CUdevice ordinal);

/// The addresses that a graph's nodes allocate and free, with those of its child graphs.
struct MemoryNodes {
  struct Allocation {
    CUdeviceptr address;
    std::uint64_t bytes;
    CUdevice device;
  };
  std::vector<Allocation> allocations;
  std::vector<CUdeviceptr> frees;
};
/// Nothing if the driver does not tell.
std::optional<MemoryNodes> memory_nodes(CUgraph graph);

/// The bytes of an array's texels on all its levels, without the padding that the driver keeps to itself.
/// 0 for an array that gets its memory by mapping.
std::uint64_t array_bytes(const CUDA_ARRAY3D_DESCRIPTOR& shape, unsigned levels);

/// What a pitched allocation is likely to take, since only the driver's answer gives the pitch.
std::uint64_t likely_pitched_bytes(std::uint64_t width_bytes, std::uint64_t height);

}  // namespace gpuassay::watch
