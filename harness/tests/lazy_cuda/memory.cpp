// Allocations, pools and modules.

#include <cstring>
#include <map>
#include <string>

#include "lazy_cuda.hpp"

using namespace lazy;

struct CUmemPoolHandle_st {
  std::map<CUmemPool_attribute, cuuint64_t> attributes;
};

struct CUmod_st {
  int bias;
  CUdeviceptr table;
};

namespace {

constexpr std::size_t table_bytes = 1024;

struct Allocation {
  std::size_t bytes;
  CUmemorytype type;
  std::shared_ptr<void> owned = {};
  CUmemoryPool pool = nullptr;
};

std::map<CUdeviceptr, Allocation> allocations;

std::pair<const CUdeviceptr, Allocation>& find(CUdeviceptr address) {
  const auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) std::abort();
  return *std::prev(after);
}

CUdeviceptr address_of(const void* host) {
  return std::bit_cast<CUdeviceptr>(host);
}

std::size_t bytes_of(CUmemPool_attribute attribute) {
  return attribute == CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC ? sizeof(int) : sizeof(cuuint64_t);
}

}  // namespace

CUdeviceptr lazy::allocate(std::size_t bytes, CUmemorytype type) {
  const std::shared_ptr<void> owned(std::calloc(bytes, 1), std::free);
  allocations[address_of(owned.get())] = {bytes, type, owned};
  return address_of(owned.get());
}

CUresult lazy::release(CUdeviceptr address) {
  return allocations.erase(address) == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

bool lazy::is_pinned(const void* host) {
  const auto after = allocations.upper_bound(address_of(host));
  return after != allocations.begin() && address_of(host) < std::prev(after)->first + std::prev(after)->second.bytes;
}

unsigned char* lazy::checked(CUdeviceptr address, std::size_t bytes) {
  const auto& [start, allocation] = find(address);
  if (address + bytes > start + allocation.bytes) std::abort();
  return std::bit_cast<unsigned char*>(address);
}

Work lazy::launching(CUfunction function, void** parameters, void** extra) {
  const auto argument = [&](int place) {
    return extra != nullptr ? static_cast<CUdeviceptr*>(extra[1])[place]
                            : *static_cast<CUdeviceptr*>(parameters[place]);
  };
  const CUmod_st module = *reinterpret_cast<CUmodule>(function);
  return [module, to = argument(0), from = argument(1), count = argument(2), added = argument(3)] {
    checked(module.table, table_bytes);
    unsigned char* const target = checked(to, count);
    const unsigned char* const source = checked(from, count);
    for (std::size_t index = 0; index < count; ++index) {
      target[index] = source[index] + added + module.bias;
    }
  };
}

CUresult cuModuleLoadData(CUmodule* module, const void* code) {
  const std::string before = "%amount, %amount, ";
  const char* const bias = std::strstr(static_cast<const char*>(code), before.c_str());
  if (bias == nullptr) return CUDA_ERROR_NOT_SUPPORTED;
  static const int first = std::stoi(bias + before.size());
  return give(module, new CUmod_st{has("modules_are_confused") ? first : std::stoi(bias + before.size()),
                                   allocate(table_bytes)});
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool pool, CUstream stream) {
  *address = allocate(bytes);
  allocations[*address].pool = pool;
  return submit(stream, {});
}

// A graph's memory is never freed, since the graph may run again.
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  if (is_captured(stream)) return submit(stream, {});
  if (has("pool_reuses_at_once")) std::memset(checked(address, 1), 0, find(address).second.bytes);
  return submit(stream, [=] { release(address); });
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  cuuint64_t& used = pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] = 0;
  for (const auto& [start, allocation] : allocations) {
    if (allocation.pool == pool) used += allocation.bytes;
  }
  std::memcpy(value, &pool->attributes[attribute], bytes_of(attribute));
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  if (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER)
    return give(static_cast<CUdeviceptr*>(value), has("host_pointer_is_the_start") ? find(address).first : address);
  return give(static_cast<int*>(value), attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE ? find(address).second.type : 0);
}

// A pool and its handle stay, since its memory may outlive it.
// clang-format off
CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps*) { static std::vector<std::unique_ptr<CUmemPoolHandle_st>> pools; return give(pool, pools.emplace_back(new CUmemPoolHandle_st).get()); }
CUresult cuMemPoolDestroy(CUmemoryPool) { return CUDA_SUCCESS; }
CUresult cuMemPoolTrimTo(CUmemoryPool, size_t) { return CUDA_SUCCESS; }
CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) { std::memcpy(&pool->attributes[attribute], value, bytes_of(attribute)); return CUDA_SUCCESS; }
CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) { return cuMemAllocFromPoolAsync(address, bytes, nullptr, stream); }
CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) { return give(address, allocate(bytes)); }
CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t rows, unsigned) { *pitch = width; return cuMemAlloc(address, width * rows); }
CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned) { return cuMemAlloc(address, bytes); }
CUresult cuMemFree(CUdeviceptr address) { return release(address); }
CUresult cuMemHostAlloc(void** host, size_t bytes, unsigned) { return give(host, std::bit_cast<void*>(allocate(bytes, CU_MEMORYTYPE_HOST))); }
CUresult cuMemFreeHost(void* host) { return release(address_of(host)); }
CUresult cuMemHostRegister(void* host, size_t bytes, unsigned) { return give(&allocations[address_of(host)], {bytes, CU_MEMORYTYPE_HOST}); }
CUresult cuMemHostUnregister(void* host) { return release(address_of(host)); }
CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* bytes, CUdeviceptr address) { *start = find(address).first; return give(bytes, find(address).second.bytes); }
CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp*, CUmemAllocationGranularity_flags) { return give(bytes, 1 << 21); }
CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t, CUdeviceptr, unsigned long long) { return cuMemAlloc(address, bytes); }
CUresult cuMemAddressFree(CUdeviceptr address, size_t) { return release(address); }
CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t, const CUmemAllocationProp*, unsigned long long) { return give(handle, 1); }
CUresult cuMemRelease(CUmemGenericAllocationHandle) { return CUDA_SUCCESS; }
CUresult cuMemMap(CUdeviceptr, size_t, size_t, CUmemGenericAllocationHandle, unsigned long long) { return CUDA_SUCCESS; }
CUresult cuMemUnmap(CUdeviceptr, size_t) { return CUDA_SUCCESS; }
CUresult cuMemSetAccess(CUdeviceptr, size_t, const CUmemAccessDesc*, size_t) { return CUDA_SUCCESS; }
#if CUDA_VERSION >= 13000
CUresult cuMemAdvise(CUdeviceptr, size_t, CUmem_advise, CUmemLocation) { return CUDA_SUCCESS; }
CUresult cuMemPrefetchAsync(CUdeviceptr, size_t, CUmemLocation, unsigned, CUstream stream) { return submit(stream, {}); }
#else
CUresult cuMemAdvise(CUdeviceptr, size_t, CUmem_advise, CUdevice) { return CUDA_SUCCESS; }
CUresult cuMemPrefetchAsync(CUdeviceptr, size_t, CUdevice, CUstream stream) { return submit(stream, {}); }
#endif
CUresult cuModuleLoadDataEx(CUmodule* module, const void* code, unsigned, CUjit_option*, void**) { return cuModuleLoadData(module, code); }
CUresult cuModuleUnload(CUmodule module) { return release(std::unique_ptr<CUmod_st>(module)->table); }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char*) { return give(function, reinterpret_cast<CUfunction>(module)); }
CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char*) { *bytes = table_bytes; return give(address, module->table); }
CUresult cuLibraryLoadData(CUlibrary* library, const void* code, CUjit_option*, void**, unsigned, CUlibraryOption*, void**, unsigned) { return cuModuleLoadData(reinterpret_cast<CUmodule*>(library), code); }
CUresult cuLibraryUnload(CUlibrary library) { return cuModuleUnload(reinterpret_cast<CUmodule>(library)); }
CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char*) { return give(kernel, reinterpret_cast<CUkernel>(library)); }
CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* bytes, CUlibrary library, const char* name) { return cuModuleGetGlobal(address, bytes, reinterpret_cast<CUmodule>(library), name); }
CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) { return give(function, reinterpret_cast<CUfunction>(kernel)); }
CUresult cuLaunchKernel(CUfunction function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream stream, void** parameters, void** extra) { return submit(stream, launching(function, parameters, extra)); }
CUresult cuLaunchKernelEx(const CUlaunchConfig* how, CUfunction function, void** parameters, void** extra) { return submit(how->hStream, launching(function, parameters, extra)); }
// clang-format on
