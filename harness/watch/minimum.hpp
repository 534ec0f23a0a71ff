#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace gpuassay::watch {

/// What is known of the smallest budget under which a command passes.
struct Minimum {
  std::optional<std::uint64_t> passes_at;
  std::uint64_t fails_at = 0;  ///< 0 if no budget was too small.
};

/// Runs the command under a budget. Gives its peak if it passed.
using Trial = std::function<std::optional<std::uint64_t>(std::uint64_t budget)>;

/// Narrows `minimum` down, for a command that has passed with this peak; it holds what is known if a trial throws.
/// It is exact, in two trials, for a command that needs just its peak, and within 1% for one that adapts to the room
/// it finds. No budget above `highest` is tried.
void find_minimum(std::uint64_t peak, std::uint64_t highest, const Trial& trial, Minimum& minimum);

}  // namespace gpuassay::watch
