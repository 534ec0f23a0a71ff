#include "cuda_calls/target.hpp"

namespace gpuassay::cuda_calls {

Target Target::describe(CUdevice device, const DeviceInfo& info) {
  const auto has = [&](CUdevice_attribute question) { return RAW(cuDeviceGetAttribute).get(question, device) != 0; };
  if (!has(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)) throw Unsupported(info.id + " lacks unified addressing");
  Target target{.name = info.name,
                .driver = info.driver_name + " " + info.driver_version,
                .has_pools = has(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED),
                .pages_managed_memory = has(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS),
                .registers_memory = has(CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED),
                .max_allocation_bytes = info.max_allocation_bytes};
  int lowest_priority = 0;
  RAW(cuCtxGetStreamPriorityRange)(&lowest_priority, &target.highest_priority);
  if (has(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)) {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    target.page_bytes = RAW(cuMemGetAllocationGranularity).get(&properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  }
  return target;
}

}  // namespace gpuassay::cuda_calls
