#pragma once

// What failures have in common.

#include <string>
#include <vector>

#include "supervisor/task.hpp"

namespace gpuassay::diagnosis {

inline bool is_raw(const supervisor::Outcome& outcome) {
  return outcome.result.name.starts_with("driver/");
}

inline bool has_passed(const supervisor::Outcome& outcome) {
  return outcome.result.status == protocol::Status::pass || outcome.result.status == protocol::Status::fixed;
}

/// Whether its worker was killed from outside, which no driver or binding does to itself.
inline bool is_starved(const supervisor::Outcome& outcome) {
  return outcome.result.message.starts_with("the worker was killed by SIGKILL");
}

/// The driver's status in a failure's first line, such as "CL_INVALID_BINARY", or nothing.
std::string driver_status(const supervisor::Outcome& outcome);

/// Equal for failures that look as if they have one cause. Errors go by their driver status, or else by their
/// wording without its figures and names; wrong data goes by the case's group.
std::string signature(const supervisor::Outcome& outcome);

/// The parameter values that all the `failed` share, and that some of the `others` in their topics do not.
std::vector<std::string> shared_parameters(const std::vector<const supervisor::Outcome*>& failed,
                                           const std::vector<const supervisor::Outcome*>& others);

}  // namespace gpuassay::diagnosis
