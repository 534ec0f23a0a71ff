#pragma once

#include "diagnosis/defects.hpp"
#include "replay/freedoms.hpp"

namespace gpuassay::diagnose {

/// How a user's kernel fails.
struct Look {
  const replay::Freedoms& kernel;
  protocol::Symptom symptom;
  std::map<diagnosis::Experiment, bool> is_right_with = {};  ///< Those that were tried.
};

/// The listed defect of the device's compiler that is most like it, in words, with the version that fixed it. Its cases
/// must be named after something that the kernel has. Nothing if there is none.
std::string find_like(const protocol::DeviceRecord& device, const Look& look);

}  // namespace gpuassay::diagnose
