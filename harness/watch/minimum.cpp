#include "watch/minimum.hpp"

#include <algorithm>

namespace gpuassay::watch {

void find_minimum(std::uint64_t peak, std::uint64_t highest, const Trial& trial, Minimum& minimum) {
  std::uint64_t passes_at = 0;
  const auto attempt = [&](std::uint64_t budget) {
    if (budget <= minimum.fails_at || (passes_at != 0 && budget >= passes_at)) return;
    if (const std::optional<std::uint64_t> reached = trial(budget)) {
      minimum.passes_at = passes_at = budget;
      peak = *reached;
    } else {
      minimum.fails_at = budget;
    }
  };
  // A command may look at the device's size, and ask for more than it uses.
  for (std::uint64_t budget = std::max<std::uint64_t>(peak, 1); passes_at == 0; budget *= 2) {
    attempt(std::min(budget, highest));
    if (passes_at == 0 && budget >= highest) return;
  }
  attempt(passes_at - 1);
  while (passes_at - minimum.fails_at > std::max<std::uint64_t>(passes_at / 100, 1)) {
    attempt(minimum.fails_at + (passes_at - minimum.fails_at) / 2);
  }
  // Needs come in steps, so the last peak is often the very answer.
  if (peak == passes_at) return;
  attempt(peak);
  if (peak == passes_at) attempt(peak - 1);
}

}  // namespace gpuassay::watch
