#include "hooks/opencl_driver.hpp"

#include <string>

namespace gpuassay::watch {
namespace {

// Devices of one model differ only by their place in the platform's list.
std::size_t place_of(cl_device_id device, cl_platform_id platform) {
  std::array<cl_device_id, 256> devices{};
  below.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), nullptr);
  return std::find(devices.begin(), devices.end(), device) - devices.begin();
}

}  // namespace

cl_device_id first_device(cl_context context) {
  std::array<cl_device_id, 256> devices{};
  below.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof(devices), static_cast<void*>(devices.data()), nullptr);
  return devices[0];
}

client::DeviceIndex device_of(cl_device_id device) {
  while (auto* whole = ask<cl_device_id>(below.clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE)) {
    if (whole == device) break;
    device = whole;
  }
  // Whole devices keep their handles for the life of the process.
  thread_local std::pair<cl_device_id, client::DeviceIndex> last;
  if (last.first == device) return last.second;
  auto* platform = ask<cl_platform_id>(below.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  const std::string name(ask<Text<1024>>(below.clGetDeviceInfo, device, CL_DEVICE_NAME).view());
  const std::string platform_name(ask<Text<1024>>(below.clGetPlatformInfo, platform, CL_PLATFORM_NAME).view());
  last = {device, client::device(std::to_string(place_of(device, platform)) + platform_name + name, "OpenCL " + name,
                                 ask<cl_ulong>(below.clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_SIZE))};
  return last.second;
}

client::DeviceIndex device_of(cl_context context) {
  cl_device_id device = first_device(context);
  return device != nullptr ? device_of(device) : std::nullopt;
}

cl_platform_id platform_of(cl_context context) {
  return ask<cl_platform_id>(below.clGetDeviceInfo, first_device(context), CL_DEVICE_PLATFORM);
}

client::DeviceIndex device_of(cl_command_queue queue) {
  return device_of(context_of(queue));
}

cl_context context_of(cl_command_queue queue) {
  return ask<cl_context>(below.clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
}

cl_context context_of(cl_mem object) {
  return ask<cl_context>(below.clGetMemObjectInfo, object, CL_MEM_CONTEXT);
}

bool is_in_order(cl_command_queue queue) {
  const auto properties = ask<cl_command_queue_properties>(below.clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
  return (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
}

bool is_complete(cl_event event) {
  cl_int state = CL_QUEUED;
  below.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state), &state, nullptr);
  return state == CL_COMPLETE;
}

bool destroys_early(cl_context context) {
  return context != nullptr &&
         ask<Text<64>>(below.clGetPlatformInfo, platform_of(context), CL_PLATFORM_NAME).view() == "rusticl";
}

std::uint64_t image_bytes(cl_mem image, const cl_image_desc& shape) {
  // Drivers keep what the program left in the fields that its kind of image does not have.
  const cl_mem_object_type type = shape.image_type;
  const bool is_3d = type == CL_MEM_OBJECT_IMAGE3D;
  const bool has_rows = is_3d || type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  const bool has_layers = type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  return ask<std::size_t>(below.clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE) * shape.image_width *
         (has_rows ? shape.image_height : 1) * (is_3d ? shape.image_depth : 1) *
         (has_layers ? shape.image_array_size : 1);
}

}  // namespace gpuassay::watch
