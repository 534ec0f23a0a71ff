#include "hooks/cuda_driver.hpp"

#include <dlfcn.h>

#include <array>
#include <limits>
#include <map>
#include <mutex>
#include <string>
#include <utility>

namespace gpuassay::watch {
namespace {

constexpr std::uint64_t pitch_alignment = 512;

// A stream capture, in any thread, must not take the hook's question for a call that spoils it.
template <class Ask>
std::optional<std::uint64_t> ask_aside(Ask ask) {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  const bool is_relaxed = call_driver("cuThreadExchangeStreamCaptureMode", &mode);
  std::uint64_t answer = 0;
  const bool is_answered = ask(&answer);
  if (is_relaxed) call_driver("cuThreadExchangeStreamCaptureMode", &mode);
  return is_answered ? std::optional(answer) : std::nullopt;
}

bool add_memory_node(CUgraphNode node, MemoryNodes& found, std::vector<CUgraph>& graphs) {
  CUgraphNodeType type{};
  if (!call_driver("cuGraphNodeGetType", node, &type)) return false;
  if (type == CU_GRAPH_NODE_TYPE_GRAPH)
    return call_driver("cuGraphChildGraphNodeGetGraph", node, &graphs.emplace_back());
  if (type == CU_GRAPH_NODE_TYPE_MEM_FREE) {
    return call_driver("cuGraphMemFreeNodeGetParams", node, &found.frees.emplace_back());
  }
  if (type != CU_GRAPH_NODE_TYPE_MEM_ALLOC) return true;
  CUDA_MEM_ALLOC_NODE_PARAMS asked{};
  if (!call_driver("cuGraphMemAllocNodeGetParams", node, &asked)) return false;
  if (asked.poolProps.location.type == CU_MEM_LOCATION_TYPE_DEVICE) {
    found.allocations.push_back({asked.dptr, asked.bytesize, asked.poolProps.location.id});
  }
  return true;
}

// A size too large to count stays too large.
std::uint64_t product(std::uint64_t left, std::uint64_t right) {
  std::uint64_t result = 0;
  return __builtin_mul_overflow(left, right, &result) ? std::numeric_limits<std::uint64_t>::max() : result;
}

// By number, since older toolkits lack the names of the normalised (0xc0 on) and compressed (0x91 on) formats.
std::uint64_t texel_bits(unsigned format, unsigned channels) {
  if (format == CU_AD_FORMAT_UNSIGNED_INT8 || format == CU_AD_FORMAT_SIGNED_INT8) return 8ULL * channels;
  if (format == CU_AD_FORMAT_UNSIGNED_INT16 || format == CU_AD_FORMAT_SIGNED_INT16 || format == CU_AD_FORMAT_HALF) {
    return 16ULL * channels;
  }
  if (format <= CU_AD_FORMAT_FLOAT) return 32ULL * channels;
  if (format >= 0xc0 && format <= 0xcb) return ((format - 0xc0) % 6 < 3 ? 8ULL : 16ULL) * channels;
  if (format >= 0x91 && format <= 0x9e) return format <= 0x92 || format == 0x97 || format == 0x98 ? 4 : 8;
  return format == CU_AD_FORMAT_NV12 ? 12 : 32;
}

}  // namespace

// The driver loaded this library, so it is there already. Each launch asks for several functions, and dlsym is slow.
void* find_in_driver(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  thread_local std::array<std::pair<const char*, void*>, 64> recent{};
  auto& [known, function] = recent.at(reinterpret_cast<std::uintptr_t>(name) % recent.size());
  if (std::exchange(known, name) != name) function = driver != nullptr ? dlsym(driver, name) : nullptr;
  return function;
}

client::DeviceIndex device_of(CUdevice ordinal) {
  static std::mutex mutex;
  static auto& known = *new std::map<CUdevice, client::DeviceIndex>;
  if (const std::lock_guard lock(mutex); known.contains(ordinal)) return known[ordinal];

  // Ordinals differ between processes, with CUDA_VISIBLE_DEVICES.
  Text<64> bus{};
  Text<96> model{};
  std::size_t bytes = 0;
  const std::string number = std::to_string(ordinal);
  const bool has_bus = call_driver("cuDeviceGetPCIBusId", bus.characters.data(), 64, ordinal);
  call_driver("cuDeviceGetName", model.characters.data(), 96, ordinal);
  call_driver("cuDeviceTotalMem_v2", &bytes, ordinal);
  const client::DeviceIndex index = client::device("CUDA " + (has_bus ? std::string(bus.view()) : number),
                                                   "CUDA " + std::string(model.view()), bytes);
  const std::lock_guard lock(mutex);
  return known[ordinal] = index;
}

client::DeviceIndex current_device() {
  CUdevice ordinal = 0;
  call_driver("cuCtxGetDevice", &ordinal);
  return device_of(ordinal);
}

bool is_capturing(CUstream stream) {
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return false;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  call_driver("cuStreamIsCapturing", stream, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

CUmemoryPool pool_of(CUdeviceptr address) {
  CUmemoryPool pool = nullptr;
  call_driver("cuPointerGetAttribute", static_cast<void*>(&pool), CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address);
  return pool;
}

std::optional<std::uint64_t> identity_of(CUdeviceptr address) {
  return ask_aside([&](void* answer) {
    return call_driver("cuPointerGetAttribute", answer, CU_POINTER_ATTRIBUTE_BUFFER_ID, address);
  });
}

std::optional<std::uint64_t> reserved_bytes(CUmemoryPool pool) {
  return ask_aside([&](void* answer) {
    return call_driver("cuMemPoolGetAttribute", pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, answer);
  });
}

std::optional<std::uint64_t> reserved_graph_bytes(CUdevice ordinal) {
  return ask_aside([&](void* answer) {
    return call_driver("cuDeviceGetGraphMemAttribute", ordinal, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, answer);
  });
}

std::optional<MemoryNodes> memory_nodes(CUgraph graph) {
  MemoryNodes found;
  for (std::vector graphs{graph}; !graphs.empty();) {
    CUgraph next = graphs.back();
    graphs.pop_back();
    std::size_t count = 0;
    if (!call_driver("cuGraphGetNodes", next, static_cast<CUgraphNode*>(nullptr), &count)) return std::nullopt;
    std::vector<CUgraphNode> nodes(count);
    if (count > 0 && !call_driver("cuGraphGetNodes", next, nodes.data(), &count)) return std::nullopt;
    for (CUgraphNode node : nodes) {
      if (!add_memory_node(node, found, graphs)) return std::nullopt;
    }
  }
  return found;
}

std::uint64_t array_bytes(const CUDA_ARRAY3D_DESCRIPTOR& shape, unsigned levels) {
  constexpr unsigned deferred_mapping = 0x80;
  if (shape.Width == 0 || (shape.Flags & (CUDA_ARRAY3D_SPARSE | deferred_mapping)) != 0) return 0;
  const bool depth_is_layers = (shape.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0;
  std::uint64_t bytes = 0;
  for (unsigned level = 0; level < std::clamp(levels, 1U, 32U); ++level) {
    const auto extent = [&](std::size_t full) { return std::max<std::uint64_t>(full >> level, 1); };
    const std::uint64_t depth = depth_is_layers ? shape.Depth : extent(shape.Depth);
    const std::uint64_t texels = product(product(extent(shape.Width), extent(shape.Height)), depth);
    bytes += product(texels, texel_bits(shape.Format, shape.NumChannels)) / 8;
    if (texels == (depth_is_layers ? depth : 1)) break;
  }
  return bytes;
}

std::uint64_t likely_pitched_bytes(std::uint64_t width_bytes, std::uint64_t height) {
  return product(product((width_bytes + pitch_alignment - 1) / pitch_alignment, pitch_alignment), height);
}

}  // namespace gpuassay::watch
