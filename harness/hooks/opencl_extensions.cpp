// Extension functions, which a program gets by their names and then calls past every layer.

#include "hooks/opencl_extensions.hpp"

#include <map>
#include <string>

#include "hooks/opencl_objects.hpp"
#include "hooks/opencl_queues.hpp"

namespace gpuassay::watch {
namespace {

using client::Claim;

// Each platform has functions of its own.
template <class Function>
Function* find_below(cl_context context, const char* name) {
  return reinterpret_cast<Function*>(below.clGetExtensionFunctionAddressForPlatform(platform_of(context), name));
}

template <class... Place>
void* allocate(const char* name, cl_context context, size_t bytes, cl_uint alignment, cl_int* error,
               client::DeviceIndex device, Place... place) {
  auto* const function = find_below<void*(cl_context, Place..., size_t, cl_uint, cl_int*)>(context, name);
  if (function != nullptr && bytes == 0) return function(context, place..., bytes, alignment, error);
  cl_int status = function == nullptr ? CL_INVALID_CONTEXT : CL_OUT_OF_RESOURCES;
  std::optional<Claim> claim = function == nullptr ? std::nullopt : Claim::make(device, Kind::usm, bytes);
  void* const start = claim ? function(context, place..., bytes, alignment, &status) : nullptr;
  if (claim && start != nullptr) {
    claim->grant(bytes);
    objects().add_svm(start, bytes, std::move(*claim));
  } else if (claim && is_shortage(status)) {
    claim->record_shortage();
  }
  if (error != nullptr) *error = status;
  return start;
}

void* allocate_on_host(cl_context context, const cl_properties* properties, size_t bytes, cl_uint alignment,
                       cl_int* error) {
  return allocate("clHostMemAllocINTEL", context, bytes, alignment, error, device_of(context), properties);
}

template <bool is_shared>
void* allocate_on_device(cl_context context, cl_device_id device, const cl_properties* properties, size_t bytes,
                         cl_uint alignment, cl_int* error) {
  return allocate(is_shared ? "clSharedMemAllocINTEL" : "clDeviceMemAllocINTEL", context, bytes, alignment, error,
                  device != nullptr ? device_of(device) : device_of(context), device, properties);
}

template <bool blocks>
cl_int release(cl_context context, void* start) {
  auto* const function =
      find_below<cl_int(cl_context, void*)>(context, blocks ? "clMemBlockingFreeINTEL" : "clMemFreeINTEL");
  if (function == nullptr) return CL_INVALID_CONTEXT;
  objects().take_svm(start);
  return function(context, start);
}

bool is_allocator(std::string_view name) {
  constexpr std::array parts{"Alloc", "CreateBuffer", "CreateImage", "CreatePipe", "ImportMemory"};
  return !name.starts_with("clGet") &&
         std::ranges::any_of(parts, [&](const char* part) { return name.find(part) != std::string_view::npos; });
}

void* intercept(const char* name, void* found) {
  if (found == nullptr) return nullptr;
  const std::map<std::string_view, void*> own{
      {"clHostMemAllocINTEL", reinterpret_cast<void*>(allocate_on_host)},
      {"clDeviceMemAllocINTEL", reinterpret_cast<void*>(allocate_on_device<false>)},
      {"clSharedMemAllocINTEL", reinterpret_cast<void*>(allocate_on_device<true>)},
      {"clMemFreeINTEL", reinterpret_cast<void*>(release<false>)},
      {"clMemBlockingFreeINTEL", reinterpret_cast<void*>(release<true>)}};
  if (own.contains(name)) return own.at(name);
  if (is_allocator(name)) {
    client::note_gap(std::string("the program looked up ") + name +
                     ", and memory from that is neither counted nor limited");
  }
  if (std::string_view(name) == "clEnqueueCommandBufferKHR") queues().expect_unseen_commands();
  return found;
}

}  // namespace

void watch_extensions(cl_icd_dispatch& table) {
  table.clGetExtensionFunctionAddress = [](const char* name) {
    return intercept(name, below.clGetExtensionFunctionAddress(name));
  };
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id platform, const char* name) {
    return intercept(name, below.clGetExtensionFunctionAddressForPlatform(platform, name));
  };
}

}  // namespace gpuassay::watch
