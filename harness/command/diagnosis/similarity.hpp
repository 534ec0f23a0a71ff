#pragma once

// What failures have in common.

#include <map>
#include <string>
#include <vector>

#include "supervisor/task.hpp"

namespace gpuassay::diagnosis {

using Outcomes = std::vector<const supervisor::Outcome*>;

inline bool is_raw(const supervisor::Outcome& outcome) {
  return protocol::is_raw_case(outcome.result.name);
}

inline bool has_passed(const supervisor::Outcome& outcome) {
  return is_success(outcome.result.status);
}

/// Equal for failures that look as if they have one cause. Wrong data goes by the case's group, a crash by its
/// signal or exit status, and an error by its driver status. Those that have none go by their wording.
std::string signature(const supervisor::Outcome& outcome);

/// What all of some failures have, and some passing cases of their topics do not.
struct Pattern {
  std::map<std::string, std::string> parameters;
  std::string sizes;  ///< Such as "n >= 4097 (up to 1001 passes)", if size alone divides them.

  Pattern(const Outcomes& failed, const Outcomes& others);
  /// False if the case has another word for one of the parameters. Numbers mean other things from case to case.
  bool admits(const supervisor::Outcome& outcome) const;
  /// Such as "type = int32 and n >= 4097 (up to 1001 passes)", or nothing.
  std::string describe() const;
};

}  // namespace gpuassay::diagnosis
