// CUDA's fills of rectangles, and the kinds of memory that the host shares.

#include <cstdlib>

#include "driver/box.hpp"
#include "driver/cuda/cuda_case.hpp"

namespace gpuassay::cases {
namespace {

/// Memory that the host can use, of the grid's kind, with `items` in it.
class SharedCase : public CudaApiCase {
 public:
  explicit SharedCase(worker::Trial& trial) : CudaApiCase(trial) {
    const std::string& kind = text("memory");
    if (kind == "managed") {
      require(ask(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY) != 0, "managed memory");
      memory = own(RAW(cuMemAllocManaged).get(room, CU_MEM_ATTACH_GLOBAL), RAW(cuMemFree));
    } else if (kind == "registered") {
      require(ask(CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED) != 0, "registering the host's memory");
      const raw::Object plain(std::aligned_alloc(room, room), std::free);
      RAW(cuMemHostRegister)(plain.get(), room, CU_MEMHOSTREGISTER_DEVICEMAP);
      memory = own(plain.get(), RAW(cuMemHostUnregister), plain);
    } else {
      const unsigned flags = kind == "write_combined" ? CU_MEMHOSTALLOC_WRITECOMBINED : CU_MEMHOSTALLOC_PORTABLE;
      memory = own(RAW(cuMemHostAlloc).get(room, flags | CU_MEMHOSTALLOC_DEVICEMAP), RAW(cuMemFreeHost));
    }
    on_host = {static_cast<int*>(memory.get()), count};
    on_device = kind == "managed" ? address_of(memory.get()) : RAW(cuMemHostGetDevicePointer).get(memory.get());
    std::ranges::copy(items.as<int>(), on_host.begin());
  }

  static constexpr std::size_t room = 64 * KiB;
  raw::Object memory;
  std::span<int> on_host;
  CUdeviceptr on_device = 0;
};

template <class Value>
Value attribute_of(CUdeviceptr address, CUpointer_attribute question) {
  Value value{};
  RAW(cuPointerGetAttribute)(static_cast<void*>(&value), question, address);
  return value;
}

const Axis every_memory{"memory", {"mapped", "write_combined", "registered", "managed"}};

}  // namespace

CUDA_CASE(memset, on_cuda(raw::extras,
                          "A memset writes its value to the given elements of each row, and nothing else "
                          "(cuMemsetD16Async, cuMemsetD32Async, cuMemsetD2D8Async and the like).")
                      .quick({{"width", {1, 2, 4}}, {"rows", {1, 5}}})) {
  const auto width = static_cast<std::size_t>(number("width"));
  const Triple extent{37 * width, static_cast<std::size_t>(number("rows")), 1};
  CUdeviceptr made = 0;
  Box box{{3 * width, 1, 0}};
  RAW(cuMemAllocPitch)(&made, &box.row_pitch, 50 * width, 7, 4);
  const auto whole = own(made, RAW(cuMemFree));
  ANSWER_AT_LEAST(box.row_pitch, 50 * width);
  const HostArray before = inputs().bytes(static_cast<std::int64_t>(7 * box.row_pitch));
  driver().write(whole, 0, before.bytes());
  const auto value = static_cast<std::uint32_t>(inputs().word());
  const auto set = [&](auto line, auto rectangle) {
    if (extent[1] == 1) return line(made + box.offset(), value, 37, stream());
    rectangle(made + box.offset(), box.row_pitch, value, 37, extent[1], stream());
  };
  if (width == 1) set(RAW(cuMemsetD8Async), RAW(cuMemsetD2D8Async));
  if (width == 2) set(RAW(cuMemsetD16Async), RAW(cuMemsetD2D16Async));
  if (width == 4) set(RAW(cuMemsetD32Async), RAW(cuMemsetD2D32Async));
  const HostArray values = repeated(as_bytes(std::span(&value, 1)).first(width), extent[0] * extent[1]);
  expect_contents(whole, with_box(before, box, values, Box::dense(extent), extent));
}

GPUASSAY_CASE_WITH(SharedCase, driver, shared_with_host,
                   on_cuda(raw::extras,
                           "Kernels, copies and the host see each other's writes to mapped or managed memory, once the "
                           "stream has been waited for (cuMemHostAlloc, cuMemHostRegister, cuMemAllocManaged).")
                       .quick({every_memory})) {
  step(stream(), on_device, 1);
  cuda().finish();
  for (int& item : on_host) {
    item = 3 * item + 2;
  }
  const auto plain = poisoned(bytes);
  RAW(cuMemcpyAsync)(plain, address_of(on_host.data()), bytes, stream());
  step(stream(), plain, 3);
  RAW(cuMemcpyAsync)(address_of(on_host.data()), plain, bytes, stream());
  cuda().finish();
  expect_equal(as_bytes(on_host), stepped({1, 2, 3}).bytes());
}

GPUASSAY_CASE_WITH(SharedCase, driver, managed_hints,
                   on_cuda(raw::extras,
                           "Advice and prefetching can be asked about, and change no result (cuMemAdvise, "
                           "cuMemPrefetchAsync, cuMemRangeGetAttribute).")
                       .quick({{"memory", {"managed"}}})) {
  require(ask(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0, "paging of managed memory");
#if CUDA_VERSION >= 13000
  const CUmemLocation place{CU_MEM_LOCATION_TYPE_DEVICE, id()};
  RAW(cuMemAdvise)(on_device, room, CU_MEM_ADVISE_SET_READ_MOSTLY, place);
  RAW(cuMemPrefetchAsync)(on_device, room, place, 0, stream());
#else
  RAW(cuMemAdvise)(on_device, room, CU_MEM_ADVISE_SET_READ_MOSTLY, id());
  RAW(cuMemPrefetchAsync)(on_device, room, id(), stream());
#endif
  // The host has a copy too by now, which the kernel's write must end.
  step(stream(), on_device, 1);
  cuda().finish();
  expect_equal(as_bytes(on_host), stepped({1}).bytes());
  for (const auto& [question, expected] :
       {std::pair(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 1), {CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, id()}}) {
    int answer = -9;
    RAW(cuMemRangeGetAttribute)(&answer, sizeof(answer), question, on_device, room);
    ANSWER_IS(answer, expected);
  }
}

GPUASSAY_CASE_WITH(SharedCase, driver, pointer_attributes,
                   on_cuda(raw::extras,
                           "An address anywhere in an allocation gives its kind, its device and its range "
                           "(cuPointerGetAttribute, cuMemGetAddressRange).")
                       .quick({every_memory})) {
  const CUdeviceptr inside = address_of(&on_host[25]);
  const bool is_managed = text("memory") == "managed";
  ANSWER_IS(attribute_of<unsigned>(inside, CU_POINTER_ATTRIBUTE_IS_MANAGED), is_managed ? 1 : 0);
  ANSWER_IS(attribute_of<void*>(inside, CU_POINTER_ATTRIBUTE_HOST_POINTER), &on_host[25]);
  ANSWER_IS(attribute_of<CUdeviceptr>(inside, CU_POINTER_ATTRIBUTE_DEVICE_POINTER), on_device + 100);
  if (!is_managed) {
    ANSWER_IS(attribute_of<unsigned>(inside, CU_POINTER_ATTRIBUTE_MEMORY_TYPE), CU_MEMORYTYPE_HOST);
  }
  const auto plain = poisoned(1000);
  ANSWER_IS(attribute_of<unsigned>(plain + 999, CU_POINTER_ATTRIBUTE_MEMORY_TYPE), CU_MEMORYTYPE_DEVICE);
  ANSWER_IS(attribute_of<int>(plain + 999, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL), id());
  std::size_t size = 0;
  ANSWER_IS(RAW(cuMemGetAddressRange).get(&size, plain + 999), static_cast<CUdeviceptr>(plain));
  ANSWER_IS(size, 1000);
}

}  // namespace gpuassay::cases
