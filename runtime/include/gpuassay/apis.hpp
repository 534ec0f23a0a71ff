#pragma once

// What differs between the APIs outside their backends.

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>

namespace gpuassay {

struct Api {
  const char* name;   ///< As in a device's id.
  const char* title;  ///< For people to read.
  bool has_only_gpus;
  bool has_icd_loader;                     ///< Several drivers may be registered, each by an .icd file.
  std::span<const char* const> variables;  ///< Those of the environment that choose its drivers and devices.
};

inline constexpr std::array cuda_variables{"CUDA_VISIBLE_DEVICES", "GPUASSAY_NVRTC"};
inline constexpr std::array opencl_variables{"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH",
                                             "OPENCL_LAYERS",   "RUSTICL_ENABLE",    "POCL_DEVICES"};

inline constexpr Api cuda_api{"cuda", "CUDA", true, false, cuda_variables};
inline constexpr Api opencl_api{"opencl", "OpenCL", false, true, opencl_variables};

/// In the order in which the memory ledger numbers them.
inline constexpr std::array apis{opencl_api, cuda_api};
/// In the order in which their devices are listed.
inline constexpr std::array apis_as_listed{cuda_api, opencl_api};

/// The API of this name, or null.
inline const Api* find_api(std::string_view name) {
  const auto* found = std::ranges::find_if(apis, [&](const Api& api) { return name == api.name; });
  return found == apis.end() ? nullptr : found;
}

/// The names of some, with `between` between them.
inline std::string api_names(std::span<const Api> some, const std::string& between) {
  std::string names;
  for (const Api& api : some) {
    names += (names.empty() ? "" : between) + api.name;
  }
  return names;
}

}  // namespace gpuassay
