#pragma once

// The formats of images that an OpenCL device has, and those that it must have.

#include <map>

#include "raw/opencl.hpp"

namespace gpuassay::raw {

using Formats = std::vector<cl_image_format>;

Formats listed_formats(cl_context context, cl_mem_object_type type, cl_mem_flags access);
/// For a device that has images of this type. Each has a name, such as "CL_RGBA CL_FLOAT".
std::map<std::string, cl_image_format> required_formats(cl_device_id device, cl_mem_object_type type,
                                                        cl_mem_flags access);

inline bool is_same(const cl_image_format& one, const cl_image_format& other) {
  return std::bit_cast<cl_ulong>(one) == std::bit_cast<cl_ulong>(other);
}

inline bool contains(const Formats& formats, const cl_image_format& wanted) {
  return std::ranges::any_of(formats, [&](const cl_image_format& one) { return is_same(one, wanted); });
}

}  // namespace gpuassay::raw
