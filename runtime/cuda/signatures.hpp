#pragma once

#include <string>
#include <vector>

#include "nvrtc.hpp"
#include "signature.hpp"

namespace gpuassay::cuda {

/// The signatures of the kernels in `ptx`, from compiling their `source` again with a probe.
std::vector<Signature> read_signatures(const Nvrtc& nvrtc, const std::string& source,
                                       const std::vector<std::string>& options, const std::string& ptx);

}  // namespace gpuassay::cuda
