// CUDA's streams and events.

#include <semaphore>
#include <thread>

#include "driver/across_queues.hpp"
#include "driver/cuda/cuda_case.hpp"

namespace gpuassay::cases {
namespace {

using namespace std::chrono_literals;

/// Holds a stream until it is opened, or for 5 s.
class Gate {
 public:
  explicit Gate(CUstream stream) : stream_(stream) {
    RAW(cuLaunchHostFunc)
    (
        stream, [](void* gate) { std::ignore = static_cast<Gate*>(gate)->open_.try_acquire_for(5s); }, this);
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() {
    open_.release();
    RAW(cuStreamSynchronize).status(stream_);
  }

 private:
  CUstream stream_;
  std::binary_semaphore open_{0};
};

}  // namespace

void copy_across_cuda_streams(raw::Driver& driver, const raw::Object& to, const raw::Object& from, HostArray& got) {
  const auto& cuda = dynamic_cast<raw::Cuda&>(driver);
  const Handle<CUdeviceptr> target(to);
  const auto second = raw::make_stream();
  raw::delay(cuda.stream());
  RAW(cuMemcpyDtoDAsync)(target, Handle<CUdeviceptr>(from), got.size(), cuda.stream());
  RAW(cuStreamWaitEvent)(second, raw::record(cuda.stream()));
  RAW(cuMemcpyDtoHAsync)(got, target, got.size(), second);
  RAW(cuStreamSynchronize)(second);
  cuda.finish();
}

CUDA_CASE(default_stream_orders,
          on_cuda(raw::queues,
                  "The legacy default stream waits for blocking streams, the thread's own included, and they wait for "
                  "it (CUDA's Driver API, Stream synchronization behavior).")
              .quick({{"other", {"blocking", "per_thread"}}, {"first", {"default", "other"}}})) {
  warm_up();
  const auto target = buffer(items);
  const auto blocking = raw::make_stream(CU_STREAM_DEFAULT);
  std::array<CUstream, 2> order{CU_STREAM_LEGACY, text("other") == "blocking" ? blocking : CU_STREAM_PER_THREAD};
  if (text("first") == "other") std::swap(order[0], order[1]);
  raw::delay(order[0]);
  step(order[0], target, 1);
  step(order[1], target, 2);
  RAW(cuCtxSynchronize)();
  expect_contents(target, stepped({1, 2}));
}

CUDA_CASE(non_blocking_stream,
          on_cuda(raw::queues,
                  "A non-blocking stream does not wait for the default stream (cuStreamCreate, cuStreamQuery).")) {
  warm_up();
  const auto target = buffer(items);
  const Gate gate(CU_STREAM_LEGACY);
  step(stream(), target, 1);
  cuda().finish();
  RAW(cuStreamQuery).refuses(CUDA_ERROR_NOT_READY, CU_STREAM_LEGACY);
  expect_contents(target, stepped({1}));
}

CUDA_CASE(stream_priority, on_cuda(raw::extras,
                                   "A stream keeps its flags, and its priority is clamped to the context's range "
                                   "(cuStreamCreateWithPriority, cuCtxGetStreamPriorityRange).")
                               .quick({{"priority", {-1000, -1, 1000}}})) {
  int least = 0;
  int greatest = 0;
  RAW(cuCtxGetStreamPriorityRange)(&least, &greatest);
  const auto made =
      own(RAW(cuStreamCreateWithPriority).get(CU_STREAM_NON_BLOCKING, number("priority")), RAW(cuStreamDestroy));
  int priority = 0;
  unsigned flags = 0;
  RAW(cuStreamGetPriority)(made, &priority);
  RAW(cuStreamGetFlags)(made, &flags);
  ANSWER_IS(priority, std::clamp<std::int64_t>(number("priority"), greatest, least));
  ANSWER_IS(flags, CU_STREAM_NON_BLOCKING);
  const auto target = buffer(items);
  step(made, target, 1);
  RAW(cuStreamSynchronize)(made);
  expect_contents(target, stepped({1}));
}

CUDA_CASE(host_function, on_cuda(raw::extras,
                                 "A host function runs after the stream's earlier work, and before its later work "
                                 "(cuLaunchHostFunc, cuStreamAddCallback).")
                             .quick({{"call", {"function", "callback"}}})) {
  const auto shared = own(RAW(cuMemHostAlloc).get(bytes, CU_MEMHOSTALLOC_DEVICEMAP), RAW(cuMemFreeHost));
  const CUdeviceptr on_device = RAW(cuMemHostGetDevicePointer).get(shared);
  const std::span seen(static_cast<int*>(shared.get()), count);
  std::ranges::copy(items.as<int>(), seen.begin());
  static constexpr auto on_host = [](void* memory) {
    std::this_thread::sleep_for(10ms);
    for (int& item : std::span(static_cast<int*>(memory), count)) {
      item = 3 * item + 2;
    }
  };
  step(stream(), on_device, 1);
  if (text("call") == "function") {
    RAW(cuLaunchHostFunc)(stream(), on_host, shared);
  } else {
    RAW(cuStreamAddCallback)
    (
        stream(), [](CUstream, CUresult, void* memory) { on_host(memory); }, shared);
  }
  step(stream(), on_device, 3);
  cuda().finish();
  expect_equal(as_bytes(seen), stepped({1, 2, 3}).bytes());
}

CUDA_CASE(event_captures_work,
          on_cuda(raw::queues,
                  "An event stands for the work before its latest record, and a wait for the record before that wait "
                  "(cuEventRecord, cuEventQuery, cuStreamWaitEvent).")
              .quick({{"flags", {0, 1, 2}}})) {
  warm_up();
  const auto target = buffer(items);
  const auto waiting = raw::make_stream();
  const auto idle = raw::make_stream();
  {
    const Gate gate(stream());
    step(stream(), target, 1);
    const auto event = raw::record(stream(), number("flags"));
    RAW(cuEventQuery).refuses(CUDA_ERROR_NOT_READY, event);
    RAW(cuStreamWaitEvent)(waiting, event);
    step(waiting, target, 2);
    RAW(cuEventRecord)(event, idle);
    RAW(cuEventSynchronize)(event);
    RAW(cuEventQuery)(event);
    std::this_thread::sleep_for(10ms);
    RAW(cuStreamQuery).refuses(CUDA_ERROR_NOT_READY, waiting);
  }
  RAW(cuStreamSynchronize)(waiting);
  expect_contents(target, stepped({1, 2}));
}

CUDA_CASE(stream_destroyed_in_use,
          on_cuda(raw::extras, "A stream that is destroyed still ends its work (cuStreamDestroy).")) {
  const auto target = buffer(items);
  auto doomed = raw::make_stream();
  raw::delay(doomed);
  step(doomed, target, 1);
  RAW(cuStreamWaitEvent)(stream(), raw::record(doomed));
  doomed.reset();
  expect_contents(target, stepped({1}));
}

// The value comes from the host, since streams that wait for each other in this way may deadlock.
CUDA_CASE(
    stream_waits_for_value,
    on_cuda(raw::extras,
            "A stream can wait for a word of memory, and write one (cuStreamWaitValue32, cuStreamWriteValue32).")) {
  require(RAW(cuDriverGetVersion).get() >= 12000, "operations on memory in streams");
  warm_up();
  const auto target = buffer(items);
  const auto shared = own(RAW(cuMemHostAlloc).get(8, CU_MEMHOSTALLOC_DEVICEMAP), RAW(cuMemFreeHost));
  auto* const words = static_cast<volatile std::uint32_t*>(shared.get());
  const CUdeviceptr on_device = RAW(cuMemHostGetDevicePointer).get(shared);
  words[0] = 4;
  words[1] = 0;
  RAW(cuStreamWaitValue32)(stream(), on_device, 5, CU_STREAM_WAIT_VALUE_GEQ);
  // A case that fails must not leave the stream waiting.
  const raw::Object opener(nullptr, [&](void*) { words[0] = 6; });
  step(stream(), target, 1);
  RAW(cuStreamWriteValue32)(stream(), on_device + 4, 77);
  std::this_thread::sleep_for(20ms);
  if (words[1] != 0) throw Mismatch("the stream did not wait");
  words[0] = 6;
  expect_contents(target, stepped({1}));
  ANSWER_IS(+words[1], 77);
}

}  // namespace gpuassay::cases
