// The library that the CUDA driver loads when CUDA_INJECTION64_PATH names it. CUPTI calls it on the way into and
// out of the driver's memory calls, however the program found those, and for no other call.

#include <cupti.h>
#include <dlfcn.h>

#include <cstring>
#include <string>

#include "hooks/cuda_driver.hpp"
#include "hooks/cuda_objects.hpp"
#include "hooks/cupti_library.hpp"

namespace gpuassay::watch {
namespace {

using client::Claim;
using Space = CudaObjects::Space;

// Never destroyed: programs release memory while they exit.
CudaObjects& objects() {
  static auto& all = *new CudaObjects;
  return all;
}

template <class Handle>
std::uint64_t key_of(Handle handle) {
  return reinterpret_cast<std::uintptr_t>(handle);
}

/// One call to the driver, from its entry to its exit.
struct Call {
  const CUpti_CallbackData* data = nullptr;
  std::optional<Claim> claim;
  std::uint64_t bytes = 0;
  bool refused = false;
  CudaObjects::References taken;

  bool is_entry() const { return data->callbackSite == CUPTI_API_ENTER; }
  CUresult& result() const { return *static_cast<CUresult*>(data->functionReturnValue); }
  bool has_succeeded() const { return !is_entry() && result() == CUDA_SUCCESS; }
  template <class Arguments>
  Arguments& arguments() const {
    return *static_cast<Arguments*>(const_cast<void*>(data->functionParams));
  }

  /// A callback cannot skip the call. So where this is false, the handler makes it a request for nothing, and its
  /// result is replaced on the way out. A request for too much would not do: managed memory grants that.
  bool ask(client::DeviceIndex device, Kind kind, std::uint64_t wanted) {
    if (wanted == 0) return true;
    bytes = wanted;
    claim = Claim::make(device, kind, bytes);
    refused = !claim;
    return !refused;
  }

  /// On the way out of a call that succeeded.
  void keep(Space space, std::uint64_t key, CUcontext context) {
    if (!claim) return;
    claim->grant(bytes);
    objects().add({space, key}, {std::make_shared<Claim>(std::move(*claim)), context});
  }
};

template <class Arguments, Kind AllocationKind>
void allocate(Call& call) {
  auto& arguments = call.arguments<Arguments>();
  if (call.is_entry() && !call.ask(current_device(), AllocationKind, arguments.bytesize)) arguments.bytesize = 0;
  if (!call.has_succeeded()) return;
  call.keep(Space::address, *arguments.dptr, AllocationKind == Kind::stream_ordered ? nullptr : call.data->context);
}

void allocate_pitched(Call& call) {
  auto& arguments = call.arguments<cuMemAllocPitch_v2_params>();
  if (call.is_entry() &&
      !call.ask(current_device(), Kind::pitched, likely_pitched_bytes(arguments.WidthInBytes, arguments.Height))) {
    arguments.WidthInBytes = arguments.Height = 0;
  }
  if (!call.has_succeeded()) return;
  call.bytes = *arguments.pPitch * arguments.Height;
  call.keep(Space::address, *arguments.dptr, call.data->context);
}

template <class Shape, class Handle>
void create_array(Call& call, const Shape*& shape, unsigned levels, Handle* made) {
  if (call.is_entry() && shape != nullptr) {
    CUDA_ARRAY3D_DESCRIPTOR full{shape->Width, shape->Height, 0, shape->Format, shape->NumChannels, 0};
    if constexpr (std::is_same_v<Shape, CUDA_ARRAY3D_DESCRIPTOR>) full = *shape;
    static constexpr Shape empty{};
    if (!call.ask(current_device(), Kind::array, array_bytes(full, levels))) shape = &empty;
  }
  if (call.has_succeeded()) call.keep(Space::array, key_of(*made), call.data->context);
}

template <class Arguments>
void create_plain_array(Call& call) {
  auto& arguments = call.arguments<Arguments>();
  create_array(call, arguments.pAllocateArray, 1, arguments.pHandle);
}

void create_mipmapped_array(Call& call) {
  auto& arguments = call.arguments<cuMipmappedArrayCreate_params>();
  create_array(call, arguments.pMipmappedArrayDesc, arguments.numMipmapLevels, arguments.pHandle);
}

void create_virtual_memory(Call& call) {
  auto& arguments = call.arguments<cuMemCreate_params>();
  if (arguments.prop == nullptr || arguments.prop->location.type != CU_MEM_LOCATION_TYPE_DEVICE) return;
  if (call.is_entry() && !call.ask(device_of(arguments.prop->location.id), Kind::virtual_memory, arguments.size)) {
    arguments.size = 0;
  }
  if (call.has_succeeded()) call.keep(Space::handle, *arguments.handle, nullptr);
}

template <Space KeySpace, class Arguments, class Handle>
void release(Call& call, Handle Arguments::*field) {
  if (!call.is_entry()) return;
  const Handle handle = call.arguments<Arguments>().*field;
  if constexpr (std::is_pointer_v<Handle>) {
    call.taken = objects().take({KeySpace, key_of(handle)});
  } else {
    call.taken = objects().take({KeySpace, handle});
  }
}

template <Space KeySpace, auto Field>
void release(Call& call) {
  release<KeySpace>(call, Field);
}

void map(Call& call) {
  const auto& arguments = call.arguments<cuMemMap_params>();
  if (call.has_succeeded()) objects().map(arguments.ptr, arguments.handle);
}

void unmap(Call& call) {
  const auto& arguments = call.arguments<cuMemUnmap_params>();
  if (call.is_entry()) call.taken = objects().take_mappings(arguments.ptr, arguments.size);
}

void retain_handle(Call& call) {
  const auto& arguments = call.arguments<cuMemRetainAllocationHandle_params>();
  if (call.has_succeeded()) objects().retain(*arguments.handle, key_of(arguments.addr));
}

void give_total(Call& call) {
  if (!call.has_succeeded()) return;
  std::size_t* bytes = call.arguments<cuDeviceTotalMem_v2_params>().bytes;
  if (bytes != nullptr) *bytes = client::room(std::nullopt, {*bytes, 0}).total_bytes;
}

void give_room(Call& call) {
  if (!call.has_succeeded()) return;
  const auto [free, total] = call.arguments<cuMemGetInfo_v2_params>();
  const Ledger::Room room =
      client::room(current_device(), {total != nullptr ? *total : 0, free != nullptr ? *free : 0});
  if (free != nullptr) *free = room.free_bytes;
  if (total != nullptr) *total = room.total_bytes;
}

struct Handler {
  CUpti_CallbackId call;
  void (*handle)(Call&);
};

constexpr auto handlers = std::to_array<Handler>({
    {CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, allocate<cuMemAlloc_v2_params, Kind::linear>},
    {CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged, allocate<cuMemAllocManaged_params, Kind::managed>},
    {CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync, allocate<cuMemAllocAsync_params, Kind::stream_ordered>},
    {CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz, allocate<cuMemAllocAsync_ptsz_params, Kind::stream_ordered>},
    {CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync, allocate<cuMemAllocFromPoolAsync_params, Kind::stream_ordered>},
    {CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync_ptsz,
     allocate<cuMemAllocFromPoolAsync_ptsz_params, Kind::stream_ordered>},
    {CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2, allocate_pitched},
    {CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, release<Space::address, &cuMemFree_v2_params::dptr>},
    {CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync, release<Space::address, &cuMemFreeAsync_params::dptr>},
    {CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync_ptsz, release<Space::address, &cuMemFreeAsync_ptsz_params::dptr>},
    {CUPTI_DRIVER_TRACE_CBID_cuArrayCreate_v2, create_plain_array<cuArrayCreate_v2_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuArray3DCreate_v2, create_plain_array<cuArray3DCreate_v2_params>},
    {CUPTI_DRIVER_TRACE_CBID_cuMipmappedArrayCreate, create_mipmapped_array},
    {CUPTI_DRIVER_TRACE_CBID_cuArrayDestroy, release<Space::array, &cuArrayDestroy_params::hArray>},
    {CUPTI_DRIVER_TRACE_CBID_cuMipmappedArrayDestroy,
     release<Space::array, &cuMipmappedArrayDestroy_params::hMipmappedArray>},
    {CUPTI_DRIVER_TRACE_CBID_cuMemCreate, create_virtual_memory},
    {CUPTI_DRIVER_TRACE_CBID_cuMemRelease, release<Space::handle, &cuMemRelease_params::handle>},
    {CUPTI_DRIVER_TRACE_CBID_cuMemMap, map},
    {CUPTI_DRIVER_TRACE_CBID_cuMemUnmap, unmap},
    {CUPTI_DRIVER_TRACE_CBID_cuMemRetainAllocationHandle, retain_handle},
    {CUPTI_DRIVER_TRACE_CBID_cuDeviceTotalMem_v2, give_total},
    {CUPTI_DRIVER_TRACE_CBID_cuMemGetInfo_v2, give_room},
});

void on_driver_call(const Handler& handler, const CUpti_CallbackData& data) {
  // CUPTI keeps one word for us from a call's entry to its exit.
  Call*& kept = *reinterpret_cast<Call**>(data.correlationData);
  std::unique_ptr<Call> call(data.callbackSite == CUPTI_API_ENTER ? new Call : std::exchange(kept, nullptr));
  if (!call) return;
  call->data = &data;
  if (call->refused) {
    call->result() = CUDA_ERROR_OUT_OF_MEMORY;
    return;
  }
  handler.handle(*call);
  if (call->is_entry()) {
    kept = call.release();
  } else if (!call->has_succeeded()) {
    const std::optional<Claim>& claim = call->claim;
    if (claim && call->result() == CUDA_ERROR_OUT_OF_MEMORY) claim->record_shortage();
    objects().put_back(std::move(call->taken));
  }
}

void on_event(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId event, const void* data) {
  // The handlers' own questions to the driver must get true answers.
  thread_local bool is_handling = false;
  if (std::exchange(is_handling, true)) return;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE && event == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    objects().abandon(static_cast<const CUpti_ResourceData*>(data)->context);
  }
  for (const Handler& handler : handlers) {
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || handler.call != event) continue;
    on_driver_call(handler, *static_cast<const CUpti_CallbackData*>(data));
  }
  is_handling = false;
}

// Gives the problem, if there is one.
std::string subscribe() {
  void* cupti = open_cupti();
  if (cupti == nullptr) return "CUPTI was not found; add the folder of libcupti.so to LD_LIBRARY_PATH";
  const auto start = reinterpret_cast<decltype(&cuptiSubscribe)>(dlsym(cupti, "cuptiSubscribe"));
  const auto enable = reinterpret_cast<decltype(&cuptiEnableCallback)>(dlsym(cupti, "cuptiEnableCallback"));
  const auto explain = reinterpret_cast<decltype(&cuptiGetResultString)>(dlsym(cupti, "cuptiGetResultString"));
  if (start == nullptr || enable == nullptr || explain == nullptr) return "the libcupti.so that was found is not CUPTI";

  CUpti_SubscriberHandle subscriber = nullptr;
  CUptiResult result = start(&subscriber, on_event, nullptr);
  if (result == CUPTI_SUCCESS) {
    result = enable(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
  }
  for (const Handler& handler : handlers) {
    if (result == CUPTI_SUCCESS) result = enable(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, handler.call);
  }
  if (result == CUPTI_SUCCESS) return {};
  const char* name = "an unknown error";
  explain(result, &name);
  return std::string("CUPTI gave ") + name + "; it serves one tool at a time, and must suit the driver's version";
}

// NVIDIA's OpenCL driver loads this library too. That says nothing of CUDA, whose driver calls again when it starts.
bool is_in_opencl_driver(const void* code) {
  Dl_info library{};
  return dladdr(code, &library) != 0 && std::strstr(library.dli_fname, "libnvidia-opencl") != nullptr;
}

}  // namespace
}  // namespace gpuassay::watch

extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  using namespace gpuassay::watch;
  if (is_in_opencl_driver(__builtin_return_address(0))) return 1;
  static const bool connected = [] {
    if (!client::connect()) return false;
    client::announce(Api::cuda, subscribe());
    return true;
  }();
  return connected ? 1 : 0;
}
