#include "hooks/recorder/cuda/streams.hpp"

#include <cstring>

namespace gpuassay::recorder {
namespace {

using Access = Use::Access;

// Pools take memory in multiples of this.
constexpr std::uint64_t pool_step = 2 * MiB;
constexpr std::size_t largest_table = 64 * KiB;

using Arrays = std::map<std::uint64_t, std::shared_ptr<Allocation>>;
/// Those that wait for the legacy stream, and that it waits for.
using BlockingStreams = std::set<Handle>;

/// The stream of the last command.
struct Latest {
  std::atomic<Handle> stream = nullptr;
};

struct Timers {
  std::set<Handle> events;
  std::set<Handle> streams;  ///< Those that have recorded an odd number of them.
};

void create_event(const CUpti_CallbackData& data) {
  const auto& given = arguments_of<cuEventCreate_params>(data);
  if (!has_succeeded(data)) return;
  const std::lock_guard lock(mutex());
  the<Timers>().events.erase(*given.phEvent);
  if ((given.Flags & CU_EVENT_DISABLE_TIMING) == 0) the<Timers>().events.insert(*given.phEvent);
}

void set_array(std::uint64_t address, std::uint64_t bytes) {
  const std::lock_guard lock(mutex());
  Arrays& arrays = the<Arrays>();
  if (const auto around = find_array(address)) arrays.erase(around->range.start);
  arrays.erase(arrays.lower_bound(address), arrays.lower_bound(address + bytes));
  if (bytes > 0) arrays[address] = std::make_shared<Allocation>(Allocation{.range = {address, address + bytes}});
}

Handle handle_of(CUstream stream) {
  thread_local const char own_stream = 0;
  if (stream == CU_STREAM_PER_THREAD) return &own_stream;
  return stream == nullptr ? CU_STREAM_LEGACY : stream;
}

/// Without the mutex. An event, if there is one, is recorded after the command.
void add_command(CUstream stream, const std::vector<Touch>& touches, Handle awaited = nullptr, Handle event = nullptr) {
  const Handle own = handle_of(stream);
  // One that touches no array, and comes straight after another of its stream, orders nothing new. Most are so.
  if (the<Latest>().stream.exchange(own) == own && touches.empty() && awaited == nullptr && event == nullptr) return;
  unsigned flags = 0;
  if (own != CU_STREAM_LEGACY) call_driver("cuStreamGetFlags", stream, &flags);
  const std::lock_guard lock(mutex());
  Order& order = the<Order>();
  // Each stream's own handle stands for an event after its last command.
  std::vector<Handle> waits{awaited};
  if (own == CU_STREAM_LEGACY) {
    std::ranges::copy(std::exchange(the<BlockingStreams>(), {}), std::back_inserter(waits));
  } else if ((flags & CU_STREAM_NON_BLOCKING) == 0) {
    the<BlockingStreams>().insert(own);
    waits.push_back(CU_STREAM_LEGACY);
  }
  const Order::Command command = order.add(own, true, Order::Role::work, waits);
  order.name(own, command.clock);
  if (event != nullptr) order.name(event, command.clock);
  note_touches(own, touches, command);
}

void end(Handle stream_or_event) {
  const std::lock_guard lock(mutex());
  the<Order>().end(the<Order>().clock_of(stream_or_event));
}

void end_stream(CUstream stream) {
  if (watch::is_capturing(stream)) return;
  add_command(stream, {});
  end(handle_of(stream));
}

void end_all(const CUpti_CallbackData& data) {
  if (!has_succeeded(data)) return;
  const std::lock_guard lock(mutex());
  the<Order>().end_all();
}

// A kernel can reach an array through a table of pointers, unseen.
void note_table(const void* host, std::size_t bytes) {
  const std::lock_guard lock(mutex());
  for (std::size_t place = 0; bytes <= largest_table && place + sizeof(CUdeviceptr) <= bytes;
       place += sizeof(CUdeviceptr)) {
    std::uint64_t address = 0;
    std::memcpy(&address, static_cast<const char*>(host) + place, sizeof(address));
    if (const auto array = find_array(address)) array->written.add(array->range);
  }
}

template <class Arguments>
void copy(const CUpti_CallbackData& data) {
  const auto& given = arguments_of<Arguments>(data);
  if (!has_succeeded(data)) return;
  std::uint64_t to = 0;
  std::uint64_t from = 0;
  std::uint64_t bytes = 0;
  CUstream stream = nullptr;
  if constexpr (requires { given.dstDevice; }) to = given.dstDevice;
  if constexpr (requires { given.srcDevice; }) from = given.srcDevice;
  if constexpr (requires { given.dst; }) std::tie(to, from) = std::pair(given.dst, given.src);
  if constexpr (requires { given.ByteCount; }) bytes = given.ByteCount;
  if constexpr (requires { given.uc; }) bytes = given.N;
  if constexpr (requires { given.us; }) bytes = 2 * given.N;
  if constexpr (requires { given.ui; }) bytes = 4 * given.N;
  if constexpr (requires { given.hStream; }) stream = given.hStream;
  if constexpr (requires { given.srcHost; }) note_table(given.srcHost, bytes);
  stream = stream_of(data, stream);
  if (watch::is_capturing(stream)) return;
  std::vector<Touch> touches;
  const auto add = [&](std::uint64_t address, Access access, const char* call) {
    const std::lock_guard lock(mutex());
    if (const auto array = find_array(address))
      touches.push_back({array, {.access = access, .range = {address, address + bytes}, .call = call}});
  };
  add(to, Access::writes, data.functionName);
  add(from, Access::reads, data.functionName);
  add_command(stream, touches);
  // A copy with the host may return only once it is done. To take it so can hide a fault, and never makes one up.
  const bool may_wait = requires {
    given.dstHost;
  }
  || requires {
    given.dst;
  }
  || (
         requires { given.srcHost; } && !requires { given.hStream; });
  if (may_wait) end(handle_of(stream));
}

template <class Arguments>
void allocate(const CUpti_CallbackData& data) {
  const auto& given = arguments_of<Arguments>(data);
  if (has_succeeded(data)) set_array(*given.dptr, given.bytesize % pool_step == 0 ? 0 : given.bytesize);
}

template <class Arguments>
void release(const CUpti_CallbackData& data) {
  if (data.callbackSite == CUPTI_API_ENTER) set_array(arguments_of<Arguments>(data).dptr, 0);
  if constexpr (std::is_same_v<Arguments, cuMemFree_v2_params>) end_all(data);
}

template <class Arguments>
void order_by_event(const CUpti_CallbackData& data) {
  const auto& given = arguments_of<Arguments>(data);
  CUstream stream = stream_of(data, given.hStream);
  if (!has_succeeded(data) || watch::is_capturing(stream)) return;
  const bool waits = requires {
    given.Flags;
  };
  if (const std::lock_guard lock(mutex()); !waits && the<Timers>().events.contains(given.hEvent)) {
    if (the<Timers>().streams.erase(handle_of(stream)) == 0) the<Timers>().streams.insert(handle_of(stream));
  }
  add_command(stream, {}, waits ? given.hEvent : nullptr, waits ? nullptr : given.hEvent);
}

template <class Arguments>
void wait(const CUpti_CallbackData& data) {
  const auto& given = arguments_of<Arguments>(data);
  if (!has_succeeded(data)) return;
  if constexpr (requires { given.hStream; }) {
    end_stream(stream_of(data, given.hStream));
  } else {
    end(given.hEvent);
  }
}

void pass_unseen(const CUpti_CallbackData& data) {
  if (has_succeeded(data)) lose_sight(data.functionName);
}

}  // namespace

// clang-format off
#define ID(name) CUPTI_DRIVER_TRACE_CBID_##name
#define WITH(handle, name) {ID(name), handle<name##_params>}  // NOLINT(bugprone-macro-parentheses): a template.
#define BOTH(handle, name, suffix) WITH(handle, name), WITH(handle, name##suffix)
#define UNSEEN(name, suffix) {ID(name), pass_unseen}, {ID(name##suffix), pass_unseen}
const std::map<CUpti_CallbackId, Handler>& stream_handlers() {
  static const auto& all = *new std::map<CUpti_CallbackId, Handler>{
      WITH(allocate, cuMemAlloc_v2), BOTH(allocate, cuMemAllocAsync, _ptsz), BOTH(allocate, cuMemAllocFromPoolAsync, _ptsz),
      WITH(release, cuMemFree_v2), BOTH(release, cuMemFreeAsync, _ptsz),
      BOTH(copy, cuMemcpy, _ptds), BOTH(copy, cuMemcpyHtoD_v2, _ptds), BOTH(copy, cuMemcpyDtoH_v2, _ptds),
      BOTH(copy, cuMemcpyDtoD_v2, _ptds), BOTH(copy, cuMemcpyPeer, _ptds), BOTH(copy, cuMemsetD8_v2, _ptds),
      BOTH(copy, cuMemsetD16_v2, _ptds), BOTH(copy, cuMemsetD32_v2, _ptds), BOTH(copy, cuMemcpyAsync, _ptsz),
      BOTH(copy, cuMemcpyHtoDAsync_v2, _ptsz), BOTH(copy, cuMemcpyDtoHAsync_v2, _ptsz),
      BOTH(copy, cuMemcpyDtoDAsync_v2, _ptsz), BOTH(copy, cuMemcpyPeerAsync, _ptsz), BOTH(copy, cuMemsetD8Async, _ptsz),
      BOTH(copy, cuMemsetD16Async, _ptsz), BOTH(copy, cuMemsetD32Async, _ptsz),
      BOTH(order_by_event, cuEventRecord, _ptsz), BOTH(order_by_event, cuEventRecordWithFlags, _ptsz),
      BOTH(order_by_event, cuStreamWaitEvent, _ptsz), BOTH(wait, cuStreamSynchronize, _ptsz),
      BOTH(wait, cuStreamQuery, _ptsz), WITH(wait, cuEventSynchronize), WITH(wait, cuEventQuery),
      {ID(cuCtxSynchronize), end_all}, {ID(cuMemFreeHost), end_all}, {ID(cuEventCreate), create_event},
      UNSEEN(cuGraphLaunch, _ptsz), UNSEEN(cuLaunchHostFunc, _ptsz), UNSEEN(cuStreamAddCallback, _ptsz),
      UNSEEN(cuMemcpy2D_v2, _ptds), UNSEEN(cuMemcpy2DUnaligned_v2, _ptds), UNSEEN(cuMemcpy3D_v2, _ptds),
      UNSEEN(cuMemcpy2DAsync_v2, _ptsz), UNSEEN(cuMemcpy3DAsync_v2, _ptsz), UNSEEN(cuMemcpy3DPeer, _ptds),
      UNSEEN(cuMemcpy3DPeerAsync, _ptsz), UNSEEN(cuMemcpyAtoD_v2, _ptds), UNSEEN(cuMemsetD2D8_v2, _ptds),
      UNSEEN(cuMemsetD2D16_v2, _ptds), UNSEEN(cuMemsetD2D32_v2, _ptds), UNSEEN(cuMemsetD2D8Async, _ptsz),
      UNSEEN(cuMemsetD2D16Async, _ptsz), UNSEEN(cuMemsetD2D32Async, _ptsz), {ID(cuIpcGetMemHandle), pass_unseen},
#if CUDA_VERSION >= 12000
      UNSEEN(cuStreamWaitValue32_v2, _ptsz), UNSEEN(cuStreamWaitValue64_v2, _ptsz), UNSEEN(cuStreamBatchMemOp_v2, _ptsz),
      UNSEEN(cuStreamWriteValue32_v2, _ptsz), UNSEEN(cuStreamWriteValue64_v2, _ptsz),
#endif
#if CUDA_VERSION >= 13000
      {ID(cuCtxSynchronize_v2), end_all}, UNSEEN(cuMemcpyBatchAsync_v2, _ptsz), UNSEEN(cuMemcpy3DBatchAsync_v2, _ptsz),
      {ID(cuCtxWaitEvent), pass_unseen},
#endif
  };
  return all;
}
#undef UNSEEN
#undef BOTH
#undef WITH
#undef ID
// clang-format on

std::shared_ptr<Allocation> find_array(std::uint64_t address) {
  const auto after = the<Arrays>().upper_bound(address);
  if (after == the<Arrays>().begin() || address >= std::prev(after)->second->range.end) return nullptr;
  return std::prev(after)->second;
}

bool has_arrays() {
  const std::lock_guard lock(mutex());
  return !the<Arrays>().empty() && !the<Order>().has_unseen_commands;
}

void note_launch(CUstream stream, const Capture& capture, bool is_recorded, bool has_ptx) {
  std::vector<Touch> touches;
  std::unique_lock lock(mutex());
  for (std::size_t index = 0; index < capture.arguments.size(); ++index) {
    const launch::Bytes& value = capture.arguments[index].value;
    for (std::size_t place = 0; place + sizeof(CUdeviceptr) <= value.size(); place += sizeof(CUdeviceptr)) {
      std::uint64_t address = 0;
      std::memcpy(&address, &value[place], sizeof(address));
      const std::shared_ptr<Allocation> array = find_array(address);
      if (!array) continue;
      const Use use{index,          Access::either, {address, array->range.end}, "", capture.kernel,
                    capture.number, capture.shape};
      // A replay finds an argument's memory by its first pointer.
      const bool is_first = touches.empty() || touches.back().use.argument != index;
      touches.push_back({array, use, is_first && has_ptx});
    }
  }
  lock.unlock();
  add_command(stream, touches);
  lock.lock();
  for (const Touch& touch : touches) {
    count_use(*touch.allocation, capture.kernel, is_recorded);
  }
}

bool is_being_timed(CUstream stream) {
  const std::lock_guard lock(mutex());
  return the<Timers>().streams.contains(handle_of(stream));
}

void lose_sight(const char* call) {
  std::unique_lock lock(mutex());
  if (std::exchange(the<Order>().has_unseen_commands, true)) return;
  lock.unlock();
  omit(0, std::string("the order of streams and what was written, from the first ") + call + " on");
}

}  // namespace gpuassay::recorder

/// A library's pool has given out an array, or with no bytes has taken it back.
extern "C" [[gnu::visibility("default")]] void gpuassay_note_array(std::uint64_t address, std::uint64_t bytes) {
  if (gpuassay::recorder::is_connected()) gpuassay::recorder::set_array(address, bytes);
}
