#include "hooks/cuda_reserves.hpp"

#include "hooks/cuda_driver.hpp"

namespace gpuassay::watch {
namespace {

std::optional<std::uint64_t> size_of(const CudaReserves::Reserve& reserve) {
  const CUdevice* const ordinal = std::get_if<CUdevice>(&reserve);
  return ordinal != nullptr ? reserved_graph_bytes(*ordinal) : reserved_bytes(std::get<CUmemoryPool>(reserve));
}

}  // namespace

std::shared_ptr<CudaReserves::Share> CudaReserves::share(Reserve reserve, std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  Holding& holding = holdings_[reserve];
  if (!holding.used) {
    const CUdevice* const ordinal = std::get_if<CUdevice>(&reserve);
    holding.device = ordinal != nullptr ? device_of(*ordinal) : current_device();
    holding.used = std::make_shared<std::atomic<std::uint64_t>>(0);
    if (!size_of(reserve)) client::note_gap("the CUDA driver did not say what it keeps for a pool or for graphs");
  }
  return std::make_shared<Share>(holding.used, bytes);
}

void CudaReserves::set_closing(CUmemoryPool pool, bool is_closing) {
  const std::lock_guard lock(mutex_);
  if (const auto found = holdings_.find(pool); found != holdings_.end()) found->second.is_closing = is_closing;
}

void CudaReserves::forget(CUmemoryPool pool) {
  const std::lock_guard lock(mutex_);
  holdings_.erase(pool);
}

void CudaReserves::hold_until_freed(CUdeviceptr address, client::Claim claim) {
  const std::optional<std::uint64_t> identity = identity_of(address);
  if (!identity) return;
  claim.leave_to_driver();
  const std::lock_guard lock(mutex_);
  queued_frees_.push_back({address, *identity, std::move(claim)});
}

std::unique_lock<std::recursive_mutex> CudaReserves::set_aside() {
  std::unique_lock lock(mutex_);
  std::erase_if(queued_frees_, [](const QueuedFree& queued) { return identity_of(queued.address) != queued.identity; });
  for (auto& [reserve, holding] : holdings_) {
    holding.idle = {};
  }
  return lock;
}

void CudaReserves::recount() {
  const auto aside = set_aside();
  for (auto& [reserve, holding] : holdings_) {
    if (!holding.is_closing) holding.reserved_bytes = size_of(reserve).value_or(holding.reserved_bytes);
    const std::uint64_t used_bytes = *holding.used;
    if (holding.reserved_bytes <= used_bytes) continue;
    const Kind kind = std::holds_alternative<CUdevice>(reserve) ? Kind::graph_idle : Kind::pool_idle;
    holding.idle = client::Claim::idle(holding.device, kind, holding.reserved_bytes - used_bytes);
  }
}

}  // namespace gpuassay::watch
