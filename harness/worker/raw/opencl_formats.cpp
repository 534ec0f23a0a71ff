#include "raw/opencl_formats.hpp"

namespace gpuassay::raw {
namespace {

using Names = std::map<std::string, cl_uint>;

#define NAMED(constant) \
  { #constant, constant }

bool can_write(cl_device_id device, cl_mem_object_type type, bool is_embedded) {
  const std::string extensions = RAW(clGetDeviceInfo).ask_text(device, CL_DEVICE_EXTENSIONS);
  const auto has = [&](const char* name) { return extensions.find(name) != std::string::npos; };
  if (type == CL_MEM_OBJECT_IMAGE3D) return has("cl_khr_3d_image_writes");
  return type != CL_MEM_OBJECT_IMAGE2D_ARRAY || !is_embedded || has("cles_khr_2d_image_array_writes");
}

}  // namespace

Formats listed_formats(cl_context context, cl_mem_object_type type, cl_mem_flags access) {
  cl_uint count = 0;
  RAW(clGetSupportedImageFormats)(context, access, type, 0, nullptr, &count);
  Formats listed(count);
  if (count > 0) RAW(clGetSupportedImageFormats)(context, access, type, count, listed);
  return listed;
}

std::map<std::string, cl_image_format> required_formats(cl_device_id device, cl_mem_object_type type,
                                                        cl_mem_flags access) {
  const bool is_embedded = RAW(clGetDeviceInfo).ask_text(device, CL_DEVICE_PROFILE) == "EMBEDDED_PROFILE";
  if (access != CL_MEM_READ_ONLY && !can_write(device, type, is_embedded)) return {};
  Names orders{NAMED(CL_RGBA)};
  Names channels{NAMED(CL_UNORM_INT8),   NAMED(CL_UNORM_INT16),   NAMED(CL_SIGNED_INT8),    NAMED(CL_SIGNED_INT16),
                 NAMED(CL_SIGNED_INT32), NAMED(CL_UNSIGNED_INT8), NAMED(CL_UNSIGNED_INT16), NAMED(CL_UNSIGNED_INT32),
                 NAMED(CL_HALF_FLOAT),   NAMED(CL_FLOAT)};
  // OpenCL 3.0 went back to the list of 1.2.
  if (!is_embedded && RAW(clGetDeviceInfo).ask_text(device, CL_DEVICE_VERSION).starts_with("OpenCL 2.")) {
    orders.insert({NAMED(CL_R), NAMED(CL_RG)});
    channels.insert({NAMED(CL_SNORM_INT8), NAMED(CL_SNORM_INT16)});
  }
  std::map<std::string, cl_image_format> required;
  for (const auto& [order_name, order] : orders) {
    for (const auto& [channel_name, channel] : channels) {
      required[std::string(order_name).append(" ").append(channel_name)] = {order, channel};
    }
  }
  if (!is_embedded) required["CL_BGRA CL_UNORM_INT8"] = {CL_BGRA, CL_UNORM_INT8};
  return required;
}

}  // namespace gpuassay::raw
