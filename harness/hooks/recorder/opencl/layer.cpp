#include "hooks/recorder/opencl/layer.hpp"

#include "hooks/recorder/order.hpp"

namespace gpuassay::recorder {
namespace {

// Such a function is called past every layer, so the order of commands and their writes are no longer known.
void* look_up(const char* name, void* found) {
  if (found == nullptr || !std::string_view(name).starts_with("clEnqueue")) return found;
  omit(0, std::string("the program looked up ") + name +
              ", whose commands are not seen; missing events and unwritten memory are not ruled out");
  const std::lock_guard lock(mutex());
  the<Order>().has_unseen_commands = true;
  return found;
}

}  // namespace

void install(Table& table) {
  if (!connect()) return;
  next = table;
  table.clGetExtensionFunctionAddress = [](const char* name) {
    return look_up(name, next.clGetExtensionFunctionAddress(name));
  };
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id platform, const char* name) {
    return look_up(name, next.clGetExtensionFunctionAddressForPlatform(platform, name));
  };
  follow_programs(table);
  follow_memory(table);
  follow_transfers(table);
  follow_waits(table);
  follow_launches(table);
  follow_calls(table);
}

DeviceName name_of(cl_device_id device) {
  if (device == nullptr) return {};
  return {ask_text(below.clGetDeviceInfo, device, CL_DEVICE_NAME),
          ask_text(below.clGetDeviceInfo, device, CL_DRIVER_VERSION)};
}

}  // namespace gpuassay::recorder
