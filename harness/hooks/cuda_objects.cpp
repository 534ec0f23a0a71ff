#include "hooks/cuda_objects.hpp"

namespace gpuassay::watch {

void CudaObjects::add(Key key, Reference reference) {
  const std::lock_guard lock(mutex_);
  // The driver gives an address out again only once it is free, even if that was by a call that the hook never saw.
  references_.erase(key);
  references_.emplace(key, std::move(reference));
}

bool CudaObjects::has(Key key) {
  const std::lock_guard lock(mutex_);
  return references_.contains(key);
}

CudaObjects::References CudaObjects::take(Key key) {
  const std::lock_guard lock(mutex_);
  References taken;
  taken.insert(references_.extract(key));
  return taken;
}

CudaObjects::References CudaObjects::take_mappings(std::uint64_t start, std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  References taken;
  auto next = references_.lower_bound({Space::mapping, start});
  while (next != references_.end() && next->first.second - start < bytes) {
    taken.insert(references_.extract(next++));
  }
  return taken;
}

void CudaObjects::put_back(References references) {
  const std::lock_guard lock(mutex_);
  references_.merge(references);
}

void CudaObjects::map(std::uint64_t start, std::uint64_t handle) {
  const std::lock_guard lock(mutex_);
  // A mapping of memory that is not ours to count, such as another process's, still marks where the one before ends.
  const auto found = references_.find({Space::handle, handle});
  references_.emplace(Key(Space::mapping, start), found != references_.end() ? found->second : Reference{});
}

void CudaObjects::retain(std::uint64_t handle, std::uint64_t address) {
  const std::lock_guard lock(mutex_);
  const auto after = references_.upper_bound({Space::mapping, address});
  if (after == references_.begin() || std::prev(after)->first.first != Space::mapping) return;
  references_.emplace(Key(Space::handle, handle), std::prev(after)->second);
}

void CudaObjects::abandon(CUcontext context) {
  const std::lock_guard lock(mutex_);
  std::vector<client::Claim> claims;
  std::erase_if(references_, [&](const auto& entry) {
    if (context == nullptr || entry.second.context != context) return false;
    claims.push_back(std::move(*entry.second.claim));
    return true;
  });
  client::Claim::abandon(std::move(claims));
}

}  // namespace gpuassay::watch
