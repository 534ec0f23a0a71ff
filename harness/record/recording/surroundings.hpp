#pragma once

#include <algorithm>
#include <array>

#include "recording/entries.hpp"

namespace gpuassay::recording {

/// Keeps an entry of an environment, such as "POCL_DEVICES=basic", if it chooses or sets up a driver.
inline void add_variable(const std::string& entry, Surroundings& surroundings) {
  constexpr std::array starts{"OCL_ICD_VENDORS=", "OCL_ICD_FILENAMES=", "OPENCL_VENDOR_PATH=",   "POCL_",
                              "RUSTICL_",         "CL_CONFIG_",         "CUDA_VISIBLE_DEVICES=", "LD_LIBRARY_PATH="};
  const std::size_t sign = entry.find('=');
  if (sign != std::string::npos && std::ranges::any_of(starts, [&](const char* one) { return entry.starts_with(one); }))
    surroundings.variables[entry.substr(0, sign)] = entry.substr(sign + 1);
}

}  // namespace gpuassay::recording
