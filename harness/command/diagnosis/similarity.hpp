#pragma once

// What failures have in common.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "supervisor/task.hpp"

namespace gpuassay::diagnosis {

using Outcomes = std::vector<const supervisor::Outcome*>;

/// A user's case speaks against a driver only if it names the rule that it holds the driver to.
inline bool is_raw(const supervisor::Outcome& outcome) {
  const auto& [suite, target, info, seed] = outcome.task;
  return is_raw(info->layer) && (!suite->is_users || !info->rule.empty());
}

/// A user's launch is a program of its own, so its failure says nothing of another's.
inline bool stands_alone(const supervisor::Outcome& outcome) {
  return outcome.task.suite->is_users && outcome.task.info->is_reducible;
}

inline const std::string& topic_of(const supervisor::Outcome& outcome) {
  return outcome.task.info->topic;
}

inline bool has_passed(const supervisor::Outcome& outcome) {
  return is_success(outcome.result.status);
}

/// Equal for failures that look as if they have one cause. Wrong data goes by the case's group, or a raw case's
/// topic; a crash by its signal or exit status, and an error by its driver status. Those that have none go by their
/// wording.
std::string signature(const supervisor::Outcome& outcome);

/// The words of a generated program's shape.
std::set<std::string> words_of(const std::string& shape);

/// What all of some failures have, and some passing cases of their topics do not.
struct Pattern {
  std::map<std::string, std::string> parameters;
  std::string sizes;  ///< Such as "n >= 4097 (up to 1001 passes)", if size alone divides them.

  Pattern(const Outcomes& failed, const Outcomes& others);
  /// False if the case has another word for one of the parameters. Numbers mean other things from case to case.
  bool admits(const supervisor::Outcome& outcome) const;
  /// Whether the case has each of those words.
  bool is_shared_by(const supervisor::Outcome& outcome) const;
  /// The parameters whose values are words.
  std::map<std::string, std::string> words() const;
  /// Such as "type = int32 and n >= 4097 (up to 1001 passes)", or nothing.
  std::string describe() const;
};

}  // namespace gpuassay::diagnosis
