#pragma once

#include <set>
#include <string>
#include <vector>

namespace gpuassay::raw {

// Features that no API has a name for.
inline constexpr const char* ieee_floats = "infinities, NaNs and rounding to nearest";
inline constexpr const char* exact_division = "correctly rounded division and square root";
inline constexpr const char* opencl_c_2 = "OpenCL C 2.0 or later";
inline constexpr const char* halves_of_12_8 = "NVRTC and headers of CUDA 12.8";

/// What a device's kernel compiler offers.
struct Compiler {
  /// The ones above, and the likes of "float32 denormals". For OpenCL also its extensions and the features of
  /// OpenCL C. For CUDA also "cuda_fp16.h" if that header is there, and "sm_70" and the like up to the device's own.
  std::set<std::string> features = {};
  std::string unoptimised = {};      ///< The option that turns optimisation off.
  std::string newest_language = {};  ///< The option for OpenCL C 2.0 or later.
  std::string include_option = {};   ///< The option that finds CUDA's headers.
  std::size_t vector_bytes = 0;      ///< Of the device's own vectors of floats.
};

}  // namespace gpuassay::raw
