#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "supervisor/task.hpp"

namespace gpuassay::diagnosis {

enum class Blame : std::uint8_t { driver, binding, environment, unknown };

std::string_view to_string(Blame blame);

/// How much of a message a finding's cause quotes.
inline constexpr std::size_t cause_bytes = 300;

/// One cause, and the failures that it accounts for.
struct Finding {
  std::string cause;
  Blame blame = Blame::unknown;
  std::vector<std::string> evidence = {};
  std::string advice = {};
  std::string rerun = {};
  /// The first is the one to look at: the root of the others, or the smallest.
  std::vector<const supervisor::Outcome*> failures = {};
};

/// Groups the failures among `outcomes`, and blames each group as far as the evidence goes. `witnesses` are
/// cases that were run only as evidence. Each finding's `rerun` is left to the caller.
std::vector<Finding> diagnose(const std::vector<supervisor::Outcome>& outcomes,
                              const std::vector<supervisor::Outcome>& witnesses);

}  // namespace gpuassay::diagnosis
