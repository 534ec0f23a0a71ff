#pragma once

// Puts checks together into one program, since building takes far longer than running.

#include "kernel_checks/check.hpp"

namespace gpuassay::kernel_checks {

struct Source {
  /// How one check is launched.
  struct Entry {
    std::string kernel;
    std::optional<std::int32_t> choice;  ///< The last argument of a kernel that several checks share.
  };

  launch::Program program;
  std::vector<Entry> entries;  ///< One for each check.
};

/// The checks must have the same options.
Source write_source(const std::vector<const Check*>& checks, const Target& target);

/// All the options that a check is built with.
inline std::string options_of(const Check& check, const Target& target) {
  return target.options_for(check.options, check.features);
}

}  // namespace gpuassay::kernel_checks
