// Stands in for both the CUDA driver and CUPTI, so that the hook is tested without a GPU. As they do, it loads the
// injection library, calls its subscriber around each call, and reads arguments and result back from what it was shown.

#include <cupti.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

namespace {

constexpr std::size_t device_bytes = std::size_t{8} << 30;

CUpti_CallbackFunc subscriber = nullptr;
std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> enabled;
int current_device = 0;
std::uintptr_t next_address = 1 << 20;
std::set<std::uintptr_t> addresses;
CUmemGenericAllocationHandle last_mapped = 0;
// Only small allocations have contents.
std::map<std::uintptr_t, std::vector<char>> contents;

// As an H100's driver does, it takes memory for pools and graphs in blocks, and gives some back at a wait.
constexpr std::size_t block_bytes = 32 << 20;

struct Pool {
  std::size_t reserved = 0;
  std::size_t threshold = 0;
  std::map<std::uintptr_t, std::size_t> allocations;

  std::size_t used() const;
};
std::deque<Pool> pools(1);
std::vector<std::uintptr_t> queued_frees;

struct Node {
  CUgraphNodeType type;
  CUdeviceptr address;
  std::size_t bytes;
};
using Graph = std::deque<Node>;
std::deque<Graph> graphs;
Graph* captured = nullptr;
std::size_t graph_bytes = 0;

std::size_t in_blocks(std::size_t bytes) {
  return (bytes + block_bytes - 1) / block_bytes * block_bytes;
}

std::size_t Pool::used() const {
  std::size_t sum = 0;
  for (const auto& [address, bytes] : allocations) {
    sum += bytes;
  }
  return sum;
}

Pool& pool_of(CUmemoryPool handle) {
  return *reinterpret_cast<Pool*>(handle);
}

Graph& graph_of(void* handle) {
  return *static_cast<Graph*>(handle);
}

CUcontext context_of(int device) {
  static char contexts[2];
  return reinterpret_cast<CUcontext>(&contexts[device]);
}

void notify(CUpti_CallbackDomain domain, CUpti_CallbackId event, const void* data) {
  if (enabled.contains({domain, event})) subscriber(nullptr, domain, event, data);
}

template <class Arguments, class Body>
CUresult traced(CUpti_CallbackId call, const char* name, Arguments arguments, Body body) {
  CUresult result = CUDA_ERROR_UNKNOWN;
  std::uint64_t correlation = 0;
  CUpti_CallbackData data{};
  data.functionName = name;
  data.symbolName = "add";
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
  if (bytes < 1 << 16) contents[next_address].resize(bytes);
  *reinterpret_cast<std::uintptr_t*>(made) = next_address;
  next_address += bytes;
  return CUDA_SUCCESS;
}

CUresult take_back(std::uintptr_t address) {
  for (Pool& pool : pools) {
    pool.allocations.erase(address);
  }
  return addresses.erase(address) == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult add_allocation_node(Graph& graph, CUdeviceptr* address, std::size_t bytes) {
  const bool reuses =
      graph.size() >= 2 && graph.back().type == CU_GRAPH_NODE_TYPE_MEM_FREE && graph[graph.size() - 2].bytes >= bytes;
  *address = reuses ? graph.back().address : std::exchange(next_address, next_address + bytes);
  graph.push_back({CU_GRAPH_NODE_TYPE_MEM_ALLOC, *address, bytes});
  return CUDA_SUCCESS;
}

CUresult give_in_order(Pool& pool, CUdeviceptr* address, std::size_t bytes) {
  if (captured != nullptr) return add_allocation_node(*captured, address, bytes);
  if (const CUresult result = give(address, bytes)) return result;
  pool.allocations[*address] = bytes;
  pool.reserved = std::max(pool.reserved, in_blocks(pool.used()));
  return CUDA_SUCCESS;
}

CUresult take_back_in_order(std::uintptr_t address) {
  if (captured != nullptr) {
    captured->push_back({CU_GRAPH_NODE_TYPE_MEM_FREE, address, 0});
  } else if (std::ranges::any_of(pools, [&](const Pool& pool) { return pool.allocations.contains(address); })) {
    return take_back(address);
  } else {
    queued_frees.push_back(address);
  }
  return CUDA_SUCCESS;
}

CUresult trim(Pool& pool, std::size_t kept) {
  pool.reserved = std::max(in_blocks(pool.used()), std::min(pool.reserved, kept));
  return CUDA_SUCCESS;
}

CUresult launch(CUgraphExec executable) {
  if (executable == nullptr) return CUDA_ERROR_INVALID_VALUE;
  std::map<CUdeviceptr, std::size_t> backed;
  for (const Node& node : graph_of(executable)) {
    backed[node.address] = std::max(backed[node.address], node.bytes);
    if (node.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
      addresses.insert(node.address);
    } else {
      addresses.erase(node.address);
    }
  }
  std::size_t sum = 0;
  for (const auto& [address, bytes] : backed) {
    sum += bytes;
  }
  graph_bytes = std::max(graph_bytes, in_blocks(sum));
  return CUDA_SUCCESS;
}

auto allocation_at(std::uintptr_t address) {
  const auto after = contents.upper_bound(address);
  const bool is_inside =
      after != contents.begin() && address - std::prev(after)->first < std::prev(after)->second.size();
  return is_inside ? std::prev(after) : contents.end();
}

char* bytes_at(CUdeviceptr address) {
  const auto found = allocation_at(address);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): any other address is the host's.
  return found != contents.end() ? &found->second[address - found->first] : reinterpret_cast<char*>(address);
}

// Every kernel takes a struct of a step and a pointer, and adds the step to a word for each thread.
CUresult run_kernel(const cuLaunchKernel_params& call) {
  struct Addition {
    std::int64_t step;
    CUdeviceptr words;
  };
  const auto& [step, words] = *static_cast<const Addition*>(call.kernelParams[0]);
  for (unsigned thread = 0; thread < call.gridDimX * call.blockDimX && captured == nullptr; ++thread) {
    reinterpret_cast<std::int32_t*>(bytes_at(words))[thread] += static_cast<std::int32_t>(step);
  }
  return CUDA_SUCCESS;
}

constexpr auto allocate = [](auto& call) { return give(call.dptr, call.bytesize); };
constexpr auto release = [](auto& call) { return take_back(call.dptr); };
constexpr auto make_array = [](auto& call) { return give(call.pHandle, call.pAllocateArray->Width); };
constexpr auto succeed = [](auto& /*call*/) { return CUDA_SUCCESS; };

}  // namespace

#define TRACED(name, body, ...) traced(CUPTI_DRIVER_TRACE_CBID_##name, #name, name##_params{__VA_ARGS__}, body)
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
EXPORT CUptiResult cuptiGetCallbackState(uint32_t* on, CUpti_SubscriberHandle /*handle*/, CUpti_CallbackDomain domain,
                                         CUpti_CallbackId event) {
  *on = enabled.count({domain, event});
  return CUPTI_SUCCESS;
}
EXPORT CUptiResult cuptiFinalize() {
  enabled.clear();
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
  const auto body = [](auto& call) { return give_in_order(pools[0], call.dptr, call.bytesize); };
  return TRACED(cuMemAllocAsync, body, address, bytes, stream);
}
EXPORT CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice /*device*/) {
  *pool = reinterpret_cast<CUmemoryPool>(&pools[0]);
  return CUDA_SUCCESS;
}
EXPORT CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool pool, CUstream stream) {
  const auto body = [](auto& call) { return give_in_order(pool_of(call.pool), call.dptr, call.bytesize); };
  return TRACED(cuMemAllocFromPoolAsync, body, address, bytes, pool, stream);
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
  const auto body = [](auto& call) { return take_back_in_order(call.dptr); };
  return TRACED(cuMemFreeAsync, body, address, stream);
}
EXPORT CUresult cuPointerGetAttribute(void* answer, CUpointer_attribute question, CUdeviceptr address) {
  if (!addresses.contains(address)) return CUDA_ERROR_INVALID_VALUE;
  if (question == CU_POINTER_ATTRIBUTE_BUFFER_ID) *static_cast<std::uint64_t*>(answer) = address;
  for (Pool& pool : pools) {
    const bool is_asked = question == CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE && pool.allocations.contains(address);
    if (is_asked) *static_cast<Pool**>(answer) = &pool;
  }
  return CUDA_SUCCESS;
}

EXPORT CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* /*properties*/) {
  *pool = reinterpret_cast<CUmemoryPool>(&pools.emplace_back());
  return CUDA_SUCCESS;
}
EXPORT CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute /*threshold*/, void* value) {
  pool_of(pool).threshold = *static_cast<std::size_t*>(value);
  return CUDA_SUCCESS;
}
EXPORT CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute /*reserved*/, void* answer) {
  *static_cast<std::size_t*>(answer) = pool_of(pool).reserved;
  return CUDA_SUCCESS;
}
EXPORT CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept) {
  const auto body = [](auto& call) { return trim(pool_of(call.pool), call.minBytesToKeep); };
  return TRACED(cuMemPoolTrimTo, body, pool, kept);
}
EXPORT CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return TRACED(cuMemPoolDestroy, succeed, pool);
}
EXPORT CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return give(stream, 1);
}
EXPORT CUresult cuStreamSynchronize(CUstream stream) {
  const auto body = [](auto& /*call*/) {
    std::ranges::for_each(std::exchange(queued_frees, {}), take_back);
    for (Pool& pool : pools) {
      trim(pool, pool.threshold);
    }
    return CUDA_SUCCESS;
  };
  return TRACED(cuStreamSynchronize, body, stream);
}

EXPORT CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  *graph = reinterpret_cast<CUgraph>(&graphs.emplace_back());
  return CUDA_SUCCESS;
}
EXPORT CUresult cuGraphAddMemAllocNode(CUgraphNode* /*node*/, CUgraph graph, const CUgraphNode* /*after*/,
                                       size_t /*count*/, CUDA_MEM_ALLOC_NODE_PARAMS* asked) {
  return add_allocation_node(graph_of(graph), &asked->dptr, asked->bytesize);
}
EXPORT CUresult cuStreamBeginCapture_v2(CUstream /*stream*/, CUstreamCaptureMode /*mode*/) {
  captured = &graphs.emplace_back();
  return CUDA_SUCCESS;
}
EXPORT CUresult cuStreamIsCapturing(CUstream /*stream*/, CUstreamCaptureStatus* status) {
  *status = captured != nullptr ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}
EXPORT CUresult cuStreamEndCapture(CUstream /*stream*/, CUgraph* graph) {
  *graph = reinterpret_cast<CUgraph>(std::exchange(captured, nullptr));
  return CUDA_SUCCESS;
}
EXPORT CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  *count = graph_of(graph).size();
  for (std::size_t index = 0; nodes != nullptr && index < *count; ++index) {
    nodes[index] = reinterpret_cast<CUgraphNode>(&graph_of(graph)[index]);
  }
  return CUDA_SUCCESS;
}
EXPORT CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  *type = reinterpret_cast<Node*>(node)->type;
  return CUDA_SUCCESS;
}
EXPORT CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* asked) {
  asked->poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  asked->dptr = reinterpret_cast<Node*>(node)->address;
  asked->bytesize = reinterpret_cast<Node*>(node)->bytes;
  return CUDA_SUCCESS;
}
EXPORT CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr* address) {
  *address = reinterpret_cast<Node*>(node)->address;
  return CUDA_SUCCESS;
}
EXPORT CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  *executable = reinterpret_cast<CUgraphExec>(graph);
  return TRACED(cuGraphInstantiateWithFlags, succeed, executable, graph, flags);
}
EXPORT CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  const auto body = [](auto& call) { return launch(call.hGraph); };
  return TRACED(cuGraphLaunch, body, executable, stream);
}
EXPORT CUresult cuDeviceGetGraphMemAttribute(CUdevice /*device*/, CUgraphMem_attribute /*reserved*/, void* answer) {
  *static_cast<std::size_t*>(answer) = graph_bytes;
  return CUDA_SUCCESS;
}
EXPORT CUresult cuDeviceGraphMemTrim(CUdevice device) {
  graph_bytes = 0;
  return TRACED(cuDeviceGraphMemTrim, succeed, device);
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

EXPORT CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute question, CUdevice /*device*/) {
  *value = question == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
  return CUDA_SUCCESS;
}
EXPORT CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  const auto body = [](auto& call) {
    const bool is_for_another =
        std::string_view(static_cast<const char*>(call.image)).find("sm_120") != std::string_view::npos;
    return is_for_another ? CUDA_ERROR_NO_BINARY_FOR_GPU : give(call.module, 1 << 16);
  };
  return TRACED(cuModuleLoadData, body, module, image);
}
EXPORT CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const auto body = [](auto& call) { return give(call.hfunc, 1 << 16); };
  return TRACED(cuModuleGetFunction, body, function, module, name);
}
EXPORT CUresult cuFuncGetParamInfo(CUfunction /*function*/, size_t index, size_t* offset, size_t* bytes) {
  *offset = 0;
  *bytes = 16;
  return index == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
EXPORT CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                               unsigned depth, unsigned shared, CUstream stream, void** parameters, void** extra) {
  return TRACED(cuLaunchKernel, run_kernel, function, x, y, z, width, height, depth, shared, stream, parameters, extra);
}
EXPORT CUresult cuStreamQuery(CUstream /*stream*/) {
  return CUDA_SUCCESS;
}
EXPORT CUresult cuMemGetAddressRange_v2(CUdeviceptr* start, size_t* bytes, CUdeviceptr address) {
  const auto found = allocation_at(address);
  if (found == contents.end()) return CUDA_ERROR_NOT_FOUND;
  *start = found->first;
  *bytes = found->second.size();
  return CUDA_SUCCESS;
}
EXPORT CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  std::memcpy(bytes_at(to), bytes_at(from), bytes);
  return TRACED(cuMemcpyAsync, succeed, to, from, bytes, stream);
}
EXPORT CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  std::memset(bytes_at(to), value, bytes);
  return TRACED(cuMemsetD8Async, succeed, to, value, bytes, stream);
}
