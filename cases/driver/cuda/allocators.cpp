// CUDA's stream-ordered pools, its virtual memory, and memory that passes between processes.

#include <fcntl.h>

#include <fstream>

#include "driver/cuda/cuda_case.hpp"
#include "fixture/trial.hpp"
#include "gpuassay/scratch.hpp"
#include "support/process.hpp"

namespace gpuassay::cases {
namespace {

class PoolCase : public CudaApiCase {
 public:
  explicit PoolCase(worker::Trial& trial) : CudaApiCase(trial) {
    require(ask(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0, "memory pools");
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, id()};
    pool = own(RAW(cuMemPoolCreate).get(&properties), RAW(cuMemPoolDestroy));
  }

  CUdeviceptr allocate(std::size_t size, CUstream on) const { return RAW(cuMemAllocFromPoolAsync).get(size, pool, on); }
  cuuint64_t figure(CUmemPool_attribute question) const {
    cuuint64_t answer = 0;
    RAW(cuMemPoolGetAttribute)(pool, question, &answer);
    return answer;
  }

  Handle<CUmemoryPool> pool;
};

class VirtualCase : public CudaApiCase {
 public:
  explicit VirtualCase(worker::Trial& trial) : CudaApiCase(trial) {
    require(ask(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) != 0, "virtual memory management");
    properties_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties_.location = {CU_MEM_LOCATION_TYPE_DEVICE, id()};
    page = RAW(cuMemGetAllocationGranularity).get(&properties_, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    const CUdeviceptr reserved = RAW(cuMemAddressReserve).get(2 * page);
    start = raw::Object(std::bit_cast<void*>(reserved),
                        [reserved, size = 2 * page](void*) { RAW(cuMemAddressFree).status(reserved, size); });
  }

  Handle<CUmemGenericAllocationHandle> create() const {
    return own(RAW(cuMemCreate).get(page, &properties_), RAW(cuMemRelease));
  }
  /// The page is mapped at this address for as long as the handle lives.
  Handle<CUdeviceptr> map(CUdeviceptr address, CUmemGenericAllocationHandle memory) const {
    RAW(cuMemMap)(address, page, 0, memory);
    const raw::Object mapping(std::bit_cast<void*>(address), [this, address](void*) {
      RAW(cuCtxSynchronize).status();
      RAW(cuMemUnmap).status(address, page);
    });
    const CUmemAccessDesc access{properties_.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    RAW(cuMemSetAccess)(address, page, &access, 1);
    return mapping;
  }

  std::size_t page = 0;
  Handle<CUdeviceptr> start;

 private:
  CUmemAllocationProp properties_{};
};

// Names the file in which the other process of driver/ipc finds its handles.
constexpr const char* ipc_variable = "GPUASSAY_IPC_FILE";

// Has another worker run driver/ipc. Its failure is thrown with its call and status, so that a card which has no room
// for a second process is told from a driver that cannot share.
void run_other_process(const std::string& device, const ScratchFolder& folder) {
  folder.write("request", protocol::encode({.command = "run", .device = device, .cases = {"driver/ipc"}}) + "\n");
  const support::Descriptor request(open((folder.path() / "request").c_str(), O_RDONLY | O_CLOEXEC));
  const support::Descriptor records(open((folder.path() / "records").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const support::Environment environment{{ipc_variable, folder.path() / "handles"},
                                         {RunningCall::file_variable, std::nullopt},
                                         {"OCL_ICD_VENDORS", folder.path()}};
  support::Process other(
      {std::filesystem::read_symlink("/proc/self/exe"), std::string(protocol::worker_flag)},
      {.descriptors = {request.get(), STDOUT_FILENO, STDERR_FILENO, records.get()}, .environment = environment});
  const std::optional<support::Exit> exit = other.wait(45);
  if (!exit || !exit->is_success())
    throw std::runtime_error("the other process " + (exit ? exit->describe() : "did not end"));
  std::ifstream lines(folder.path() / "records");
  for (std::string line; std::getline(lines, line);) {
    const std::optional<protocol::Record> record = protocol::decode_record(line);
    const auto* result = record ? std::get_if<protocol::Result>(&*record) : nullptr;
    if (result == nullptr) continue;
    if (result->status == protocol::Status::pass) return;
    FailedCall{result->fault.call, result->fault.driver_status}.raise(
        std::runtime_error("in the other process, " + result->message));
  }
  throw std::runtime_error("the other process gave no result");
}

}  // namespace

GPUASSAY_CASE_WITH(PoolCase, driver, pool_is_stream_ordered,
                   on_cuda(raw::extras,
                           "Memory that is freed in a stream is handed out again only to work that comes after its "
                           "last use (cuMemAllocAsync, cuMemAllocFromPoolAsync, cuMemFreeAsync).")
                       .quick({{"pool", {"default", "own"}}, {"next_in", {"same_stream", "other_stream"}}})
                       .needs(64 * MiB)) {
  warm_up();
  const auto from = buffer(items);
  const auto to = poisoned(bytes);
  const auto other = raw::make_stream();
  const auto get = [&](CUstream on) {
    return text("pool") == "own" ? allocate(bytes, on) : RAW(cuMemAllocAsync).get(bytes, on);
  };
  const CUdeviceptr first = get(stream());
  RAW(cuMemcpyDtoDAsync)(first, from, bytes, stream());
  raw::delay(stream());
  step(stream(), first, 1);
  RAW(cuMemcpyDtoDAsync)(to, first, bytes, stream());
  RAW(cuMemFreeAsync)(first, stream());
  CUstream next = text("next_in") == "same_stream" ? stream() : other;
  const CUdeviceptr second = get(next);
  RAW(cuMemsetD8Async)(second, 0, bytes, next);
  RAW(cuMemFreeAsync)(second, next);
  expect_contents(to, stepped({1}));
}

GPUASSAY_CASE_WITH(PoolCase, driver, pool_keeps_and_trims,
                   on_cuda(raw::extras,
                           "A pool counts what is in use, keeps free memory up to its threshold, and gives that back "
                           "when it is trimmed (cuMemPoolGetAttribute, cuMemPoolSetAttribute, cuMemPoolTrimTo).")
                       .needs(64 * MiB)) {
  cuuint64_t threshold = UINT64_MAX;
  RAW(cuMemPoolSetAttribute)(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
  const CUdeviceptr taken = allocate(4 * MiB, stream());
  cuda().finish();
  ANSWER_IS(figure(CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 4 * MiB);
  RAW(cuMemFreeAsync)(taken, stream());
  cuda().finish();
  ANSWER_IS(figure(CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 0);
  ANSWER_AT_LEAST(figure(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 4 * MiB);
  RAW(cuMemPoolTrimTo)(pool, 0);
  ANSWER_IS(figure(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0);
}

GPUASSAY_CASE_WITH(
    VirtualCase, driver, virtual_memory,
    on_cuda(raw::extras,
            "Memory keeps its contents wherever and however often it is mapped, and mappings that adjoin "
            "are one range (cuMemCreate, cuMemMap, cuMemUnmap, cuMemSetAccess).")
        .quick({{"mapping", {"adjoining", "twice", "moved"}}})
        .needs(8 * MiB)) {
  const auto memory = create();
  auto low = map(start, memory);
  if (text("mapping") == "adjoining") {
    // The mapping keeps the memory of a handle that is released.
    const auto high = map(start + page, create());
    const CUdeviceptr across = start + page - bytes / 2;
    RAW(cuMemcpyHtoDAsync)(across, items, bytes, stream());
    step(stream(), across, 1);
    return expect_at(across, stepped({1}));
  }
  driver().write(low, 0, items.bytes());
  if (text("mapping") == "moved") low.reset();
  const auto high = map(start + page, memory);
  step(stream(), high, 1);
  expect_contents(low ? low : high, stepped({1}));
}

// The other process is this program, which runs this same case with the variable set.
CUDA_CASE(ipc, on_cuda(raw::extras,
                       "Another process can open an allocation and an event, and work on the memory after the event "
                       "(cuIpcGetMemHandle, cuIpcOpenMemHandle, cuIpcGetEventHandle, cuIpcOpenEventHandle).")
                   .needs(context_bytes)) {
  struct Handles {
    CUipcMemHandle memory;
    CUipcEventHandle event;
  } handles{};
  if (const char* file = std::getenv(ipc_variable)) {
    std::ifstream(file, std::ios::binary).read(reinterpret_cast<char*>(&handles), sizeof(handles));
    const auto opened =
        own(RAW(cuIpcOpenMemHandle).get(handles.memory, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS), RAW(cuIpcCloseMemHandle));
    const auto event = own(RAW(cuIpcOpenEventHandle).get(handles.event), RAW(cuEventDestroy));
    RAW(cuStreamWaitEvent)(stream(), event);
    step(stream(), opened, 2);
    return cuda().finish();
  }
  require(ask(CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED) != 0 && ask(CU_DEVICE_ATTRIBUTE_INTEGRATED) == 0,
          "sharing between processes");
  require(ask(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == CU_COMPUTEMODE_DEFAULT, "room for a second process");
  const auto target = buffer(items);
  step(stream(), target, 1);
  const auto event = raw::record(stream(), CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
  handles = {RAW(cuIpcGetMemHandle).get(target), RAW(cuIpcGetEventHandle).get(event)};
  const ScratchFolder folder;
  folder.write("handles", std::string(reinterpret_cast<const char*>(&handles), sizeof(handles)));
  run_other_process(trial().session.plan().device, folder);
  expect_contents(target, stepped({1, 2}));
}

}  // namespace gpuassay::cases
