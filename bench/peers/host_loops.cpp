// Prints the GB/s at which threads of the host read, write and copy as much as the limits of `health` do on a CPU.
// ci/slow/cpu-limits builds it for the processor that it runs on.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <span>
#include <thread>
#include <vector>

namespace {

constexpr std::size_t words = std::size_t{32} << 20;

// The median rate of `work(thread, start, count)` over all words.
template <class Work>
double rate_of(std::size_t threads, Work work) {
  std::array<double, 21> rates{};
  for (double& rate : rates) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::jthread> running;
    for (std::size_t thread = 0; thread < threads; ++thread) {
      const std::size_t first = words * thread / threads;
      running.emplace_back(work, thread, first, words * (thread + 1) / threads - first);
    }
    running.clear();
    rate = 4e-9 * words / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(rates);
  return rates[rates.size() / 2];
}

}  // namespace

int main() {
  const std::size_t threads = std::max(std::thread::hardware_concurrency(), 1U);
  std::vector<std::uint32_t> from(words);
  std::vector<std::uint32_t> to(words);
  std::vector<std::uint32_t> sums(threads);
  const double write = rate_of(threads, [&](std::size_t, std::size_t first, std::size_t count) {
    std::ranges::fill(std::span(from).subspan(first, count), 3);
  });
  const double copy = 2 * rate_of(threads, [&](std::size_t, std::size_t first, std::size_t count) {
                        std::copy_n(&from[first], count, &to[first]);
                      });
  const double read = rate_of(threads, [&](std::size_t thread, std::size_t first, std::size_t count) {
    const std::span own = std::span(to).subspan(first, count);
    sums[thread] = std::accumulate(own.begin(), own.end(), 0U);
  });
  if (std::accumulate(sums.begin(), sums.end(), std::size_t{0}) != 3 * words) return 1;
  std::printf("read %.1f GB/s, write %.1f GB/s, copy %.1f GB/s\n", read, write, copy);
}
