#include "opencl_calls/target.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "raw/opencl_formats.hpp"

namespace gpuassay::opencl_calls {
namespace {

// A format that the specification requires is tried even if the driver does not list it.
void add_images(Target& target, cl_device_id device, cl_context context, cl_mem_flags access) {
  for (const ImageType& type : image_types()) {
    const auto kind = static_cast<cl_mem_object_type>(type.constant.number);
    // The embedded profile may lack them.
    if (kind == CL_MEM_OBJECT_IMAGE3D &&
        RAW(clGetDeviceInfo).ask<std::size_t>(device, CL_DEVICE_IMAGE3D_MAX_DEPTH) == 0)
      continue;
    raw::Formats usable = raw::listed_formats(context, kind, access);
    for (const auto& [name, format] : raw::required_formats(device, kind, access)) {
      usable.push_back(format);
    }
    for (const ImageFormat& format : image_formats()) {
      if (raw::contains(usable, {static_cast<cl_uint>(format.order.number), static_cast<cl_uint>(format.type.number)}))
        target.images.insert(
            fmt::format("{} {}{}", type.name, format.name, access == CL_MEM_READ_ONLY ? "" : " writable"));
    }
  }
}

}  // namespace

Target Target::describe(cl_device_id device, cl_context context, const DeviceInfo& info) {
  const auto query = RAW(clGetDeviceInfo);
  Target target{.name = info.name,
                .driver = info.driver_name + " " + info.driver_version,
                .version = query.ask_text(device, CL_DEVICE_VERSION).substr(std::size("OpenCL"), std::size("3.0") - 1),
                .is_full_profile = !info.embedded_profile,
                .is_simulator = info.kind == DeviceKind::simulator,
                .builds_kernels = info.builds_kernels,
                .base_alignment = query.ask<cl_uint>(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / std::size_t{8},
                .max_allocation_bytes = info.max_allocation_bytes,
                .max_group_size = std::min(info.max_group_size, std::ranges::min(info.max_group_extent))};
  if (target.version < "1.2") throw Unsupported(info.id + " lacks OpenCL 1.2");
  target.links = info.builds_kernels && query.ask<cl_bool>(device, CL_DEVICE_LINKER_AVAILABLE) != 0;
  target.has_out_of_order_queues = (query.ask<cl_command_queue_properties>(device, CL_DEVICE_QUEUE_PROPERTIES) &
                                    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
  const cl_bitfield svm = target.version >= "2.0" ? query.ask<cl_bitfield>(device, CL_DEVICE_SVM_CAPABILITIES) : 0;
  target.has_svm = (svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) != 0;
  target.has_fine_svm = (svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER) != 0;
  const auto partitions = query.ask_list<cl_device_partition_property>(device, CL_DEVICE_PARTITION_PROPERTIES);
  if (std::ranges::count(partitions, CL_DEVICE_PARTITION_BY_COUNTS) > 0) target.parts = info.compute_units;
  if (query.ask<cl_bool>(device, CL_DEVICE_IMAGE_SUPPORT) != 0) {
    add_images(target, device, context, CL_MEM_READ_ONLY);
    add_images(target, device, context, CL_MEM_READ_WRITE);
  }
  return target;
}

const std::vector<ImageType>& image_types() {
  static const std::vector<ImageType> types{{"2d", NAMED(CL_MEM_OBJECT_IMAGE2D), 2},
                                            {"3d", NAMED(CL_MEM_OBJECT_IMAGE3D), 3},
                                            {"2d_array", NAMED(CL_MEM_OBJECT_IMAGE2D_ARRAY), 3, true},
                                            {"1d", NAMED(CL_MEM_OBJECT_IMAGE1D), 1},
                                            {"1d_array", NAMED(CL_MEM_OBJECT_IMAGE1D_ARRAY), 2, true},
                                            {"1d_buffer", NAMED(CL_MEM_OBJECT_IMAGE1D_BUFFER), 1}};
  return types;
}

const std::vector<ImageFormat>& image_formats() {
  using enum Channel;
  static const std::vector<ImageFormat> formats{
      {"rgba_uint8", NAMED(CL_RGBA), NAMED(CL_UNSIGNED_INT8), 4, 1, unsigned_integer},
      {"rgba_uint32", NAMED(CL_RGBA), NAMED(CL_UNSIGNED_INT32), 4, 4, unsigned_integer},
      {"rgba_int16", NAMED(CL_RGBA), NAMED(CL_SIGNED_INT16), 4, 2, signed_integer},
      {"rgba_unorm8", NAMED(CL_RGBA), NAMED(CL_UNORM_INT8), 4, 1, normalised},
      {"bgra_unorm8", NAMED(CL_BGRA), NAMED(CL_UNORM_INT8), 4, 1, normalised},
      {"r_int8", NAMED(CL_R), NAMED(CL_SIGNED_INT8), 1, 1, signed_integer},
      {"r_uint16", NAMED(CL_R), NAMED(CL_UNSIGNED_INT16), 1, 2, unsigned_integer},
      {"rg_int32", NAMED(CL_RG), NAMED(CL_SIGNED_INT32), 2, 4, signed_integer},
      {"rgba_snorm16", NAMED(CL_RGBA), NAMED(CL_SNORM_INT16), 4, 2, opaque},
      {"r_float16", NAMED(CL_R), NAMED(CL_HALF_FLOAT), 1, 2, opaque},
      {"rgba_float32", NAMED(CL_RGBA), NAMED(CL_FLOAT), 4, 4, opaque}};
  return formats;
}

}  // namespace gpuassay::opencl_calls
