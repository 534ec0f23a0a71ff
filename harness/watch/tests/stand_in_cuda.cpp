// Stands in for both the CUDA driver and CUPTI, so that the hook is tested without a GPU. As they do, it loads the
// injection library, calls its subscriber around each call, and reads arguments and result back from what it was shown.

#include <cupti.h>
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <set>

namespace {

constexpr std::size_t device_bytes = std::size_t{8} << 30;

CUpti_CallbackFunc subscriber = nullptr;
std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> enabled;
int current_device = 0;
std::uintptr_t next_address = 1 << 20;
std::set<std::uintptr_t> addresses;
CUmemGenericAllocationHandle last_mapped = 0;

CUcontext context_of(int device) {
  static char contexts[2];
  return reinterpret_cast<CUcontext>(&contexts[device]);
}

void notify(CUpti_CallbackDomain domain, CUpti_CallbackId event, const void* data) {
  if (enabled.contains({domain, event})) subscriber(nullptr, domain, event, data);
}

template <class Arguments, class Body>
CUresult traced(CUpti_CallbackId call, Arguments arguments, Body body) {
  CUresult result = CUDA_ERROR_UNKNOWN;
  std::uint64_t correlation = 0;
  CUpti_CallbackData data{};
  data.functionParams = &arguments;
  data.functionReturnValue = &result;
  data.correlationData = &correlation;
  data.context = context_of(current_device);
  data.callbackSite = CUPTI_API_ENTER;
  notify(CUPTI_CB_DOMAIN_DRIVER_API, call, &data);
  result = body(arguments);
  data.callbackSite = CUPTI_API_EXIT;
  notify(CUPTI_CB_DOMAIN_DRIVER_API, call, &data);
  return result;
}

template <class Handle>
CUresult give(Handle* made, std::size_t bytes) {
  if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  if (bytes > device_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  addresses.insert(next_address);
  *reinterpret_cast<std::uintptr_t*>(made) = next_address;
  next_address += bytes;
  return CUDA_SUCCESS;
}

CUresult take_back(std::uintptr_t address) {
  return addresses.erase(address) == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

constexpr auto allocate = [](auto& call) { return give(call.dptr, call.bytesize); };
constexpr auto release = [](auto& call) { return take_back(call.dptr); };
constexpr auto make_array = [](auto& call) { return give(call.pHandle, call.pAllocateArray->Width); };
constexpr auto succeed = [](auto& /*call*/) { return CUDA_SUCCESS; };

}  // namespace

#define TRACED(name, body, ...) traced(CUPTI_DRIVER_TRACE_CBID_##name, name##_params{__VA_ARGS__}, body)
#define EXPORT extern "C" [[gnu::visibility("default")]]

EXPORT CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*handle*/, CUpti_CallbackFunc callback, void* /*user*/) {
  if (subscriber != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  subscriber = callback;
  return CUPTI_SUCCESS;
}
EXPORT CUptiResult cuptiEnableCallback(uint32_t /*on*/, CUpti_SubscriberHandle /*handle*/, CUpti_CallbackDomain domain,
                                       CUpti_CallbackId event) {
  enabled.emplace(domain, event);
  return CUPTI_SUCCESS;
}
EXPORT CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** name) {
  *name = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED";
  return CUPTI_SUCCESS;
}

EXPORT CUresult cuInit(unsigned /*flags*/) {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  if (void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr) {
    reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
  }
  return CUDA_SUCCESS;
}
EXPORT CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = context_of(device);
  return CUDA_SUCCESS;
}
EXPORT CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  CUpti_ResourceData data{};
  data.context = context_of(device);
  notify(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, &data);
  return CUDA_SUCCESS;
}
EXPORT CUresult cuCtxSetCurrent(CUcontext context) {
  current_device = context == context_of(0) ? 0 : 1;
  return CUDA_SUCCESS;
}
EXPORT CUresult cuCtxGetDevice(CUdevice* device) {
  *device = current_device;
  return CUDA_SUCCESS;
}
EXPORT CUresult cuDeviceGetName(char* name, int room, CUdevice device) {
  std::snprintf(name, room, "stand-in %d", device);
  return CUDA_SUCCESS;
}
EXPORT CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice device) {
  *bytes = device_bytes;
  return TRACED(cuDeviceTotalMem_v2, succeed, bytes, device);
}
EXPORT CUresult cuMemGetInfo_v2(size_t* free, size_t* total) {
  *free = *total = device_bytes;
  return TRACED(cuMemGetInfo_v2, succeed, free, total);
}

EXPORT CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t bytes) {
  return TRACED(cuMemAlloc_v2, allocate, address, bytes);
}
EXPORT CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags) {
  return TRACED(cuMemAllocManaged, allocate, address, bytes, flags);
}
EXPORT CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
  return TRACED(cuMemAllocAsync, allocate, address, bytes, stream);
}
EXPORT CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* /*pool*/, CUdevice /*device*/) {
  return CUDA_SUCCESS;
}
EXPORT CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool pool, CUstream stream) {
  return TRACED(cuMemAllocFromPoolAsync, allocate, address, bytes, pool, stream);
}
EXPORT CUresult cuMemAllocPitch_v2(CUdeviceptr* address, size_t* pitch, size_t width, size_t height, unsigned element) {
  const auto body = [](auto& call) {
    *call.pPitch = (call.WidthInBytes + 255) / 256 * 256;
    return give(call.dptr, *call.pPitch * call.Height);
  };
  return TRACED(cuMemAllocPitch_v2, body, address, pitch, width, height, element);
}
EXPORT CUresult cuMemFree_v2(CUdeviceptr address) {
  return TRACED(cuMemFree_v2, release, address);
}
EXPORT CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return TRACED(cuMemFreeAsync, release, address, stream);
}

EXPORT CUresult cuArrayCreate_v2(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* shape) {
  return TRACED(cuArrayCreate_v2, make_array, array, shape);
}
EXPORT CUresult cuArray3DCreate_v2(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  return TRACED(cuArray3DCreate_v2, make_array, array, shape);
}
EXPORT CUresult cuMipmappedArrayCreate(CUmipmappedArray* array, const CUDA_ARRAY3D_DESCRIPTOR* shape, unsigned levels) {
  const auto body = [](auto& call) { return give(call.pHandle, call.pMipmappedArrayDesc->Width); };
  return TRACED(cuMipmappedArrayCreate, body, array, shape, levels);
}
EXPORT CUresult cuArrayDestroy(CUarray array) {
  return TRACED(cuArrayDestroy, succeed, array);
}
EXPORT CUresult cuMipmappedArrayDestroy(CUmipmappedArray array) {
  return TRACED(cuMipmappedArrayDestroy, succeed, array);
}

EXPORT CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes, const CUmemAllocationProp* kind,
                            unsigned long long flags) {
  const auto body = [](auto& call) { return give(call.handle, call.size); };
  return TRACED(cuMemCreate, body, handle, bytes, kind, flags);
}
EXPORT CUresult cuMemAddressReserve(CUdeviceptr* start, size_t bytes, size_t /*alignment*/, CUdeviceptr /*wish*/,
                                    unsigned long long /*flags*/) {
  return give(start, bytes);
}
EXPORT CUresult cuMemMap(CUdeviceptr start, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                         unsigned long long flags) {
  last_mapped = handle;
  return TRACED(cuMemMap, succeed, start, bytes, offset, handle, flags);
}
EXPORT CUresult cuMemUnmap(CUdeviceptr start, size_t bytes) {
  const auto body = [](auto& call) { return call.size % (2 << 20) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; };
  return TRACED(cuMemUnmap, body, start, bytes);
}
EXPORT CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  *handle = last_mapped;
  return TRACED(cuMemRetainAllocationHandle, succeed, handle, address);
}
EXPORT CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return TRACED(cuMemRelease, succeed, handle);
}
