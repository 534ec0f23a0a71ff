#pragma once

#include <map>

#include "launch/outputs.hpp"

namespace gpuassay::launch {

struct Reproducer {
  std::string text;
  std::map<std::string, Bytes> data;  ///< The files that must lie beside it.
};

/// A C file that makes the launch, on a device of this name if there is one. It exits with 1 if a guard is overwritten,
/// or if the first promises of `shown` are broken; with none there, the launch's own first ones. The program must be
/// for one API, and the size of its work-groups given. A launch with no kernel is only built.
/// The header comment starts with the lines of `remarks`.
Reproducer write_reproducer(const Launch& launch, const Misses& shown, const std::string& device,
                            const std::vector<std::string>& remarks);

}  // namespace gpuassay::launch
