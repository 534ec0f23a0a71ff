// The library that the CUDA driver loads when CUDA_INJECTION64_PATH names it. CUPTI calls it on the way into and
// out of the driver's calls that take or give back memory, however the program found those. The recorder adds
// the calls that it needs.

#include <cupti.h>
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string>

#include "hooks/cuda_driver.hpp"
#include "hooks/cuda_graphs.hpp"
#include "hooks/cuda_objects.hpp"
#include "hooks/cupti_library.hpp"
#include "hooks/recorder/cuda/calls.hpp"
#include "hooks/recorder/cuda/sources.hpp"

namespace gpuassay::watch {
namespace {

using client::Claim;
using Space = CudaObjects::Space;

// Never destroyed: programs release memory while they exit.
template <class Table>
Table& the() {
  static auto& table = *new Table;
  return table;
}

CudaObjects& objects() {
  return the<CudaObjects>();
}

CudaReserves& reserves() {
  return the<CudaReserves>();
}

CudaGraphs& graphs() {
  return the<CudaGraphs>();
}

template <class Handle>
std::uint64_t key_of(Handle handle) {
  return reinterpret_cast<std::uintptr_t>(handle);
}

/// One call to the driver, from its entry to its exit.
struct Call {
  struct Request {
    Claim claim;
    std::uint64_t bytes;
  };

  const CUpti_CallbackData* data = nullptr;
  std::vector<Request> requests;                     ///< Only the launch of a graph makes more than one.
  std::vector<MemoryNodes::Allocation> graph_needs;  ///< What each of those is for.
  bool refused = false;
  CudaObjects::References taken;

  bool is_entry() const { return data->callbackSite == CUPTI_API_ENTER; }
  CUresult& result() const { return *static_cast<CUresult*>(data->functionReturnValue); }
  bool has_succeeded() const { return !is_entry() && result() == CUDA_SUCCESS; }
  template <class Arguments>
  Arguments& arguments() const {
    return *static_cast<Arguments*>(const_cast<void*>(data->functionParams));
  }

  /// Whether the call only adds a node to a graph, and so takes effect at that graph's launches.
  bool is_captured(CUstream stream) const {
    const bool is_per_thread = stream == nullptr && std::string_view(data->functionName).ends_with("_ptsz");
    return is_capturing(is_per_thread ? CU_STREAM_PER_THREAD : stream);
  }

  /// A callback cannot skip the call. So where this is false, the handler makes it a request for nothing, and its
  /// result is replaced on the way out. A request for too much would not do: managed memory grants that.
  bool ask(client::DeviceIndex device, Kind kind, std::uint64_t bytes) {
    if (bytes == 0) return true;
    const auto aside = reserves().set_aside();
    std::optional<Claim> claim = Claim::make(device, kind, bytes);
    if (claim) requests.push_back({std::move(*claim), bytes});
    refused = !claim;
    return !refused;
  }

  /// On the way out of a call that succeeded.
  void keep(Space space, std::uint64_t key, CUcontext context, CUmemoryPool pool = nullptr) {
    if (requests.empty()) return;
    auto& [claim, bytes] = requests.front();
    const auto aside = reserves().set_aside();
    claim.grant(bytes);
    objects().add({space, key}, {std::make_shared<Claim>(std::move(claim)), context,
                                 pool != nullptr ? reserves().share(pool, bytes) : nullptr});
  }
};

template <class Arguments, Kind AllocationKind>
void allocate(Call& call) {
  auto& arguments = call.arguments<Arguments>();
  if (call.is_entry() && !call.ask(current_device(), AllocationKind, arguments.bytesize)) arguments.bytesize = 0;
  if (call.has_succeeded()) call.keep(Space::address, *arguments.dptr, call.data->context);
}

template <class Arguments>
void allocate_in_order(Call& call) {
  auto& arguments = call.arguments<Arguments>();
  if (call.is_entry() && !call.is_captured(arguments.hStream) &&
      !call.ask(current_device(), Kind::stream_ordered, arguments.bytesize)) {
    arguments.bytesize = 0;
  }
  if (!call.has_succeeded() || call.requests.empty()) return;
  CUmemoryPool pool = pool_of(*arguments.dptr);
  if (pool == nullptr)
    client::note_gap("the CUDA driver did not name a stream-ordered pool, so its idle memory is not counted");
  call.keep(Space::address, *arguments.dptr, nullptr, pool);
}

void allocate_pitched(Call& call) {
  auto& arguments = call.arguments<cuMemAllocPitch_v2_params>();
  if (call.is_entry() &&
      !call.ask(current_device(), Kind::pitched, likely_pitched_bytes(arguments.WidthInBytes, arguments.Height))) {
    arguments.WidthInBytes = arguments.Height = 0;
  }
  if (!call.has_succeeded() || call.requests.empty()) return;
  call.requests.front().bytes = *arguments.pPitch * arguments.Height;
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

template <class Arguments>
void release_in_order(Call& call) {
  const auto& arguments = call.arguments<Arguments>();
  if (call.is_entry() && !call.is_captured(arguments.hStream))
    call.taken = objects().take({Space::address, arguments.dptr});
  if (!call.has_succeeded()) return;
  for (auto& [key, reference] : call.taken) {
    if (!reference.share) reserves().hold_until_freed(arguments.dptr, std::move(*reference.claim));
  }
}

void destroy_pool(Call& call) {
  CUmemoryPool pool = call.arguments<cuMemPoolDestroy_params>().pool;
  if (call.has_succeeded()) {
    reserves().forget(pool);
  } else {
    reserves().set_closing(pool, call.is_entry());
  }
}

// For a call after which the driver may hold less, or more. Each call's exit counts that again.
void only_recount(Call& /*call*/) {}

void learn_graph(CUgraphExec executable, CUgraph graph) {
  const std::optional<MemoryNodes> nodes = memory_nodes(graph);
  if (!nodes) {
    client::note_gap("the CUDA driver did not list a graph's nodes, so its memory is neither counted nor limited");
    return;
  }
  graphs().set(executable, *nodes);
  for (const MemoryNodes::Allocation& node : nodes->allocations) {
    reserves().share(node.device, 0);
  }
}

template <class Arguments>
void instantiate_graph(Call& call) {
  const auto& arguments = call.arguments<Arguments>();
  if (call.has_succeeded()) learn_graph(*arguments.phGraphExec, arguments.hGraph);
}

template <class Arguments>
void update_graph(Call& call) {
  const auto& arguments = call.arguments<Arguments>();
  if (call.has_succeeded()) learn_graph(arguments.hGraphExec, arguments.hGraph);
}

void destroy_graph(Call& call) {
  if (call.is_entry()) graphs().set(call.arguments<cuGraphExecDestroy_params>().hGraphExec, {});
}

bool ask_for_graph(Call& call, CUgraphExec executable) {
  const CudaGraphs::Footprint footprint = graphs().footprint(executable);
  for (const MemoryNodes::Allocation& need : footprint.needs) {
    // What the last launch left is either freed by this one and made again, or makes it fail.
    if (objects().has({Space::address, need.address})) continue;
    if (!call.ask(device_of(need.device), Kind::graph, need.bytes)) return false;
    call.graph_needs.push_back(need);
  }
  for (const CUdeviceptr address : footprint.frees) {
    call.taken.merge(objects().take({Space::address, address}));
  }
  return true;
}

template <class Arguments, CUgraphExec Arguments::*Executable>
void launch_graph(Call& call) {
  CUgraphExec& executable = call.arguments<Arguments>().*Executable;
  if (call.is_entry() && !ask_for_graph(call, executable)) executable = nullptr;
  if (!call.has_succeeded() || call.requests.empty()) return;
  const auto aside = reserves().set_aside();
  for (const auto& [claim, bytes] : call.requests) {
    claim.grant(bytes);
  }
  for (std::size_t index = 0; index < call.requests.size(); ++index) {
    const auto [address, bytes, device] = call.graph_needs[index];
    auto claim = std::make_shared<Claim>(std::move(call.requests[index].claim));
    // What the graph frees itself counts from here on as the reserve's.
    if (address != 0) objects().add({Space::address, address}, {claim, nullptr, reserves().share(device, bytes)});
  }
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
  reserves().recount();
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
      {CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync, allocate_in_order<cuMemAllocAsync_params>},
      {CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz, allocate_in_order<cuMemAllocAsync_ptsz_params>},
      {CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync, allocate_in_order<cuMemAllocFromPoolAsync_params>},
      {CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync_ptsz, allocate_in_order<cuMemAllocFromPoolAsync_ptsz_params>},
      {CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2, allocate_pitched},
      {CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, release<Space::address, &cuMemFree_v2_params::dptr>},
      {CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync, release_in_order<cuMemFreeAsync_params>},
      {CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync_ptsz, release_in_order<cuMemFreeAsync_ptsz_params>},
      {CUPTI_DRIVER_TRACE_CBID_cuArrayCreate_v2, create_plain_array<cuArrayCreate_v2_params>},
      {CUPTI_DRIVER_TRACE_CBID_cuArray3DCreate_v2, create_plain_array<cuArray3DCreate_v2_params>},
      {CUPTI_DRIVER_TRACE_CBID_cuMipmappedArrayCreate, create_mipmapped_array},
      {CUPTI_DRIVER_TRACE_CBID_cuArrayDestroy, release<Space::array, &cuArrayDestroy_params::hArray>},
      {CUPTI_DRIVER_TRACE_CBID_cuMipmappedArrayDestroy,
       release<Space::array, &cuMipmappedArrayDestroy_params::hMipmappedArray>},
      {CUPTI_DRIVER_TRACE_CBID_cuMemCreate, create_virtual_memory},
      {CUPTI_DRIVER_TRACE_CBID_cuMemRelease, release<Space::handle, &cuMemRelease_params::handle>},
      {CUPTI_DRIVER_TRACE_CBID_cuMemMap, map}, {CUPTI_DRIVER_TRACE_CBID_cuMemUnmap, unmap},
      {CUPTI_DRIVER_TRACE_CBID_cuMemRetainAllocationHandle, retain_handle},
      {CUPTI_DRIVER_TRACE_CBID_cuDeviceTotalMem_v2, give_total}, {CUPTI_DRIVER_TRACE_CBID_cuMemGetInfo_v2, give_room},
      {CUPTI_DRIVER_TRACE_CBID_cuMemPoolDestroy, destroy_pool}, {CUPTI_DRIVER_TRACE_CBID_cuMemPoolTrimTo, only_recount},
      {CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, only_recount},
      {CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, only_recount},
      {CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize_ptsz, only_recount},
      {CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize, only_recount},
      {CUPTI_DRIVER_TRACE_CBID_cuDeviceGraphMemTrim, only_recount},
      {CUPTI_DRIVER_TRACE_CBID_cuGraphUpload, only_recount}, {CUPTI_DRIVER_TRACE_CBID_cuGraphUpload_ptsz, only_recount},
      {CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate, instantiate_graph<cuGraphInstantiate_params>},
      {CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate_v2, instantiate_graph<cuGraphInstantiate_v2_params>},
      {CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, instantiate_graph<cuGraphInstantiateWithFlags_params>},
      {CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate, update_graph<cuGraphExecUpdate_params>},
      {CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy, destroy_graph},
      {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, launch_graph<cuGraphLaunch_params, &cuGraphLaunch_params::hGraph>},
      {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz,
       launch_graph<cuGraphLaunch_ptsz_params, &cuGraphLaunch_ptsz_params::hGraphExec>},
#if CUDA_VERSION >= 12000
      {CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams, instantiate_graph<cuGraphInstantiateWithParams_params>},
      {CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz,
       instantiate_graph<cuGraphInstantiateWithParams_ptsz_params>},
      {CUPTI_DRIVER_TRACE_CBID_cuGraphExecUpdate_v2, update_graph<cuGraphExecUpdate_v2_params>},
#endif
#if CUDA_VERSION >= 13000
      {CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2, only_recount},
#endif
});

void on_driver_call(const Handler& handler, const CUpti_CallbackData& data) {
  // CUPTI keeps one word for us from a call's entry to its exit.
  Call*& kept = *reinterpret_cast<Call**>(data.correlationData);
  std::unique_ptr<Call> call(data.callbackSite == CUPTI_API_ENTER ? new Call : std::exchange(kept, nullptr));
  if (!call) return;
  call->data = &data;
  if (call->refused) {
    call->result() = CUDA_ERROR_OUT_OF_MEMORY;
  } else {
    handler.handle(*call);
  }
  if (call->is_entry()) {
    kept = call.release();
    return;
  }
  if (!call->has_succeeded()) {
    const bool is_shortage = !call->refused && call->result() == CUDA_ERROR_OUT_OF_MEMORY;
    if (is_shortage && !call->requests.empty()) call->requests.front().claim.record_shortage();
    objects().put_back(std::move(call->taken));
  }
  call.reset();
  reserves().recount();
}

bool is_recording = false;

void on_event(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId event, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE && event == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    const void* module = static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor;
    recorder::follow_load(*static_cast<const CUpti_ModuleResourceData*>(module));
  }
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
  if (is_recording && domain == CUPTI_CB_DOMAIN_DRIVER_API)
    recorder::follow_call(event, *static_cast<const CUpti_CallbackData*>(data));
  is_handling = false;
}

// A profiler that ends with cuptiFinalize ends every subscription, and nobody is told.
void check_subscription_at_exit(void* cupti, CUpti_SubscriberHandle own) {
  static const auto ask = reinterpret_cast<decltype(&cuptiGetCallbackState)>(dlsym(cupti, "cuptiGetCallbackState"));
  static CUpti_SubscriberHandle subscriber = own;
  static const pid_t process = getpid();
  if (ask == nullptr) return;
  std::atexit([] {
    if (getpid() != process) return;
    std::uint32_t is_enabled = 0;
    ask(&is_enabled, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, handlers.front().call);
    if (is_enabled == 0)
      client::note_gap("the program shut CUPTI down, as a profiler may, and no CUDA call was seen after that");
  });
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
  is_recording = recorder::connect();
  if (is_recording) recorder::ask_for_sources();
  if (result == CUPTI_SUCCESS && is_recording)
    result = enable(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
  std::vector<CUpti_CallbackId> calls = is_recording ? recorder::wanted_calls() : std::vector<CUpti_CallbackId>();
  std::ranges::transform(handlers, std::back_inserter(calls), &Handler::call);
  for (const CUpti_CallbackId call : calls) {
    if (result != CUPTI_SUCCESS) break;
    result = enable(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, call);
    // CUDA 12's CUPTI does not know the calls of 13, and nor does a driver that it suits.
    const bool is_recent = call > CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags;
    if (is_recent && result == CUPTI_ERROR_INVALID_PARAMETER) result = CUPTI_SUCCESS;
  }
  if (result == CUPTI_SUCCESS) {
    check_subscription_at_exit(cupti, subscriber);
    return {};
  }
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
