#pragma once

// How a command ends.

#include <stdexcept>

namespace gpuassay::support {

inline constexpr int all_is_well = 0;
inline constexpr int something_failed = 1;
inline constexpr int bad_usage = 2;
inline constexpr int nothing_checked = 77;

/// The command was used wrongly, or its input cannot be read. The exit status is `bad_usage`.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace gpuassay::support
