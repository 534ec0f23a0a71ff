#pragma once

#include <algorithm>
#include <cstddef>
#include <thread>
#include <vector>

namespace gpuassay::support {

/// Calls `work(first, count)` for parts of [0, size), side by side, and waits for all. Each but the last has at least
/// `least_count`. The work must not throw.
template <class Work>
void share_among_threads(std::size_t size, std::size_t least_count, const Work& work) {
  const std::size_t share = std::max(size / std::clamp(std::thread::hardware_concurrency(), 1U, 16U) + 1, least_count);
  std::vector<std::jthread> threads;
  for (std::size_t first = share; first < size; first += share) {
    threads.emplace_back(work, first, std::min(share, size - first));
  }
  work(std::size_t{0}, std::min(share, size));
}

}  // namespace gpuassay::support
