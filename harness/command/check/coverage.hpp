#pragma once

#include <bitset>
#include <map>

#include "record/features.hpp"
#include "supervisor/task.hpp"

namespace gpuassay::check {

/// Which features, and which pairs of them, were in a generated program that ran and was right.
class Coverage {
 public:
  void add(const supervisor::Outcome& outcome);
  /// A sentence or two for each device that ran such a program.
  std::vector<std::string> describe() const;

 private:
  static constexpr std::size_t count = protocol::program_features.size();
  /// For each feature, those that it has met. One that was covered has met itself.
  using Meetings = std::array<std::bitset<count>, count>;

  std::map<std::string, Meetings> devices_;
};

}  // namespace gpuassay::check
