#pragma once

#include <stdexcept>

namespace gpuassay::supervisor {

/// The command was used wrongly, or its input cannot be read. The exit status is 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace gpuassay::supervisor
