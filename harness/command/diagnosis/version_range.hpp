#pragma once

#include <string>
#include <vector>

namespace gpuassay::diagnosis {

/// Conditions on a version, such as ">=3.1, <4" or "22.3". Only as many numbers are compared as a condition
/// has, so "22.3" holds for 22.3.6. With no conditions it holds for all.
class VersionRange {
 public:
  VersionRange() = default;
  /// Throws std::invalid_argument, with the cause.
  explicit VersionRange(const std::string& text);
  /// The range of just the leading numbers of `version`.
  static VersionRange exactly(const std::string& version);

  /// Only the leading numbers of `version` count: "3.1+debian" is 3.1.
  bool contains(const std::string& version) const;
  const std::string& text() const { return text_; }

 private:
  struct Condition {
    std::string relation;
    std::vector<unsigned long> numbers;
  };

  std::string text_;
  std::vector<Condition> conditions_;
};

}  // namespace gpuassay::diagnosis
