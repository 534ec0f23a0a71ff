#pragma once

#include "supervisor/task.hpp"

namespace gpuassay::diagnosis {

/// How much of a message a finding's cause quotes.
inline constexpr std::size_t cause_bytes = 300;

/// Groups the failures among `outcomes`, and blames each group as far as the evidence goes. `controls` are
/// cases that were run only as evidence. A finding's `results` index `outcomes`; its `rerun` is left to the caller.
std::vector<record::Finding> diagnose(const std::vector<supervisor::Outcome>& outcomes,
                                      const std::vector<supervisor::Outcome>& controls);

}  // namespace gpuassay::diagnosis
