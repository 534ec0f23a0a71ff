#pragma once

// Cases whose kernels cannot share a program, because the kernel's own name, parameters or attributes are the point.

#include "gpuassay/grid.hpp"
#include "launches/trials.hpp"

namespace gpuassay::kernel_checks {

struct WholeCase {
  using Launches = std::vector<launches::Showing>;

  std::string name;  ///< Within the group `language`.
  std::string rule;
  std::function<Launches(const launches::Target&)> make;
  std::string api = {};
  bool is_quick = true;
  /// Each launch asks less than the one before, and only the first that the device has the resources for is made.
  bool takes_first = false;
};

/// Adds a case to the program's catalogue. It must be called before `main`.
void add(WholeCase added);

/// A launch of portable source, whose kernel takes `__global uint* out` and must leave these words there.
launch::Launch make_launch(const launches::Target& target, std::string source, std::string kernel,
                           const std::vector<std::uint32_t>& out);

}  // namespace gpuassay::kernel_checks
