#include "hooks/cuda_graphs.hpp"

namespace gpuassay::watch {
namespace {

using Allocation = MemoryNodes::Allocation;

// The driver gives the same addresses to nodes that are never live together, and backs all addresses at the launch.
std::map<CUdevice, std::uint64_t> covered_bytes(std::vector<Allocation> allocations) {
  std::ranges::sort(allocations, {}, &Allocation::address);
  std::map<CUdevice, std::uint64_t> covered;
  CUdeviceptr reached = 0;
  for (const auto& [address, bytes, device] : allocations) {
    const CUdeviceptr start = std::max(reached, address);
    reached = std::max<CUdeviceptr>(reached, address + bytes);
    covered[device] += reached - start;
  }
  return covered;
}

CudaGraphs::Footprint footprint_of(const MemoryNodes& nodes) {
  std::map<CUdeviceptr, std::size_t> unmatched_frees;
  for (const CUdeviceptr address : nodes.frees) {
    ++unmatched_frees[address];
  }
  CudaGraphs::Footprint footprint;
  std::map<CUdevice, std::uint64_t> passing = covered_bytes(nodes.allocations);
  for (const Allocation& allocation : nodes.allocations) {
    if (std::size_t& frees = unmatched_frees[allocation.address]; frees > 0) {
      --frees;
      continue;
    }
    footprint.needs.push_back(allocation);
    passing[allocation.device] -= std::min(passing[allocation.device], allocation.bytes);
  }
  for (const auto& [device, bytes] : passing) {
    if (bytes > 0) footprint.needs.push_back({0, bytes, device});
  }
  for (const auto& [address, frees] : unmatched_frees) {
    if (frees > 0) footprint.frees.push_back(address);
  }
  return footprint;
}

}  // namespace

void CudaGraphs::set(CUgraphExec executable, const MemoryNodes& nodes) {
  const std::lock_guard lock(mutex_);
  if (nodes.allocations.empty() && nodes.frees.empty()) {
    footprints_.erase(executable);
  } else {
    footprints_[executable] = footprint_of(nodes);
  }
}

CudaGraphs::Footprint CudaGraphs::footprint(CUgraphExec executable) {
  const std::lock_guard lock(mutex_);
  const auto found = footprints_.find(executable);
  return found != footprints_.end() ? found->second : Footprint{};
}

}  // namespace gpuassay::watch
