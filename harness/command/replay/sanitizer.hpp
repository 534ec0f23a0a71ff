#pragma once

// What compute-sanitizer finds in one CUDA launch.

#include "replay/simulation.hpp"

namespace gpuassay::replay {

struct Sanitized {
  bool has_run = false;  ///< It is installed, and takes the device.
  std::optional<Fault> fault = {};
};

/// `tool` is memcheck, racecheck or synccheck.
Sanitized sanitize(Panel& panel, const Target& target, const launch::Launch& launch, const std::string& tool);

}  // namespace gpuassay::replay
