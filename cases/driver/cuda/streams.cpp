// CUDA's streams and events.

#include <atomic>
#include <future>
#include <thread>

#include "driver/across_queues.hpp"
#include "driver/cuda/cuda_case.hpp"

namespace gpuassay::cases {
namespace {

using namespace std::chrono_literals;

/// Holds a stream back for a fixed time. A host function may not wait for later work, so the host cannot end it.
class Pause {
 public:
  Pause(CUstream stream, std::chrono::milliseconds length) : stream_(stream), length_(length) {
    const CUhostFn sleep = [](void* data) {
      auto* const pause = static_cast<Pause*>(data);
      std::this_thread::sleep_for(pause->length_);
      pause->is_over_ = true;
    };
    RAW(cuLaunchHostFunc)(stream, sleep, this);
  }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() { RAW(cuStreamSynchronize).status(stream_); }

  bool is_over() const { return is_over_; }
  /// `status` is what a query has just said of work behind the pause. That cannot have ended if the pause still lasts.
  void expect_not_ready(CUresult status, const char* call) const {
    if (status != CUDA_SUCCESS || !is_over()) raw::expect_status(status, CUDA_ERROR_NOT_READY, call);
  }

 private:
  CUstream stream_;
  std::chrono::milliseconds length_;
  std::atomic<bool> is_over_ = false;
};

// A busy host may miss a pause, and then gets a longer one.
bool holds_in_some_pause(const std::function<bool(std::chrono::milliseconds)>& holds) {
  return std::ranges::any_of(std::array{40ms, 300ms, 2000ms}, holds);
}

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
  std::vector<int> amounts;
  const auto overtakes = [&](CUstream other) {
    return holds_in_some_pause([&](std::chrono::milliseconds length) {
      const Pause pause(other, length);
      step(stream(), target, amounts.emplace_back(1));
      cuda().finish();
      pause.expect_not_ready(RAW(cuStreamQuery).status(other), "cuStreamQuery");
      return !pause.is_over();
    });
  };
  if (!overtakes(CU_STREAM_LEGACY)) {
    require(overtakes(raw::make_stream()), "streams that run side by side");
    throw std::runtime_error("it waits for the default stream, and not for another non-blocking one");
  }
  expect_contents(target, stepped(amounts));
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
  const auto waiting = raw::make_stream();
  const auto idle = raw::make_stream();
  const bool was_in_time = holds_in_some_pause([&](std::chrono::milliseconds length) {
    const auto target = buffer(items);
    const Pause pause(stream(), length);
    step(stream(), target, 1);
    const auto event = raw::record(stream(), number("flags"));
    pause.expect_not_ready(RAW(cuEventQuery).status(event), "cuEventQuery");
    RAW(cuStreamWaitEvent)(waiting, event);
    step(waiting, target, 2);
    RAW(cuEventRecord)(event, idle);
    RAW(cuEventSynchronize)(event);
    RAW(cuEventQuery)(event);
    std::this_thread::sleep_for(10ms);
    pause.expect_not_ready(RAW(cuStreamQuery).status(waiting), "cuStreamQuery");
    const bool has_lasted = !pause.is_over();
    RAW(cuStreamSynchronize)(waiting);
    expect_contents(target, stepped({1, 2}));
    return has_lasted;
  });
  if (was_in_time) return;
  // Either nothing overtakes a pause, or the event still stood for its first record.
  const bool overtakes = holds_in_some_pause([&](std::chrono::milliseconds length) {
    const auto target = buffer(items);
    const Pause pause(stream(), length);
    step(stream(), target, 1);
    RAW(cuEventSynchronize)(raw::record(idle));
    return !pause.is_over();
  });
  require(overtakes, "streams that run side by side");
  throw std::runtime_error("an event that was recorded again still waited for the work before its first record");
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
  // The calls that older headers name work only with an option of the kernel's module.
  require(std::min(CUDA_VERSION, RAW(cuDriverGetVersion).get()) >= 12000, "CUDA 12's operations on memory in streams");
  warm_up();
  const auto target = buffer(items);
  const auto shared = own(RAW(cuMemHostAlloc).get(8, CU_MEMHOSTALLOC_DEVICEMAP), RAW(cuMemFreeHost));
  auto* const words = static_cast<volatile std::uint32_t*>(shared.get());
  const CUdeviceptr on_device = RAW(cuMemHostGetDevicePointer).get(shared);
  words[0] = 4;
  words[1] = 0;
  std::promise<void> enqueued;
  // In a thread of its own, since any call may block until the stream goes on, and a case that fails must not leave
  // the stream waiting.
  std::future<bool> has_waited = std::async(std::launch::async, [words, all = enqueued.get_future()] {
    all.wait_for(500ms);
    std::this_thread::sleep_for(20ms);
    const bool is_unwritten = words[1] == 0;
    words[0] = 6;
    return is_unwritten;
  });
  const CUresult status = RAW(cuStreamWaitValue32).status(stream(), on_device, 5, CU_STREAM_WAIT_VALUE_GEQ);
  require(status != CUDA_ERROR_NOT_SUPPORTED, "operations on memory in streams");
  raw::check(status, "cuStreamWaitValue32");
  step(stream(), target, 1);
  RAW(cuStreamWriteValue32)(stream(), on_device + 4, 77);
  enqueued.set_value();
  if (!has_waited.get()) throw Mismatch("the stream did not wait");
  expect_contents(target, stepped({1}));
  ANSWER_IS(+words[1], 77);
}

}  // namespace gpuassay::cases
