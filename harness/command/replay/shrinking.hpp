#pragma once

// Makes a launch that shows a driver's fault small, and takes the user's data out of it.

#include <functional>

#include "replay/differences.hpp"

namespace gpuassay::replay {

struct Shrunk {
  Subject subject;
  std::vector<std::string> users_memories;  ///< The names of those that still hold the user's data.
};

/// `still_fails` must also see that the candidate's own behaviour is defined. No candidate is tried after `seconds`.
Shrunk shrink(Subject subject, const std::function<bool(const Subject&)>& still_fails, double seconds);

/// For a program that fails as it is built: the part that one of its kernels needs, if that fails too.
launch::Program shrink_program(const Subject& subject, const std::function<bool(const Subject&)>& still_fails,
                               double seconds);

}  // namespace gpuassay::replay
