// What OpenCL's queues promise about waiting and threads.

#include <future>

#include "driver/across_queues.hpp"
#include "raw/opencl.hpp"
#include "vocabulary.hpp"

namespace gpuassay::cases {

using raw::Object;
using raw::OpenClCase;

void copy_across_opencl_queues(raw::Driver& driver, const Object& to, const Object& from, HostArray& got) {
  const auto& opencl = dynamic_cast<raw::OpenCl&>(driver);
  const raw::Handle<cl_mem> target(to);
  const auto second = opencl.make_queue();
  const auto gate = RAW(clCreateUserEvent).make(opencl.context());
  RAW(clEnqueueBarrierWithWaitList)(opencl.queue(), 1, gate.list());
  RAW(clEnqueueCopyBuffer)(opencl.queue(), raw::Handle<cl_mem>(from), target, 0, 0, got.size());
  const auto copied = RAW(clEnqueueMarkerWithWaitList).event(opencl.queue());
  RAW(clEnqueueBarrierWithWaitList)(second, 1, copied.list());
  const auto fetched = RAW(clEnqueueReadBuffer).event(second, target, CL_FALSE, 0, got.size(), got);
  const std::jthread opener = raw::open_soon(gate);
  RAW(clFlush)(opencl.queue());
  RAW(clFlush)(second);
  RAW(clWaitForEvents)(1, fetched.list());
}

GPUASSAY_CASE_WITH(OpenClCase, driver, finish_after_flush,
                   raw::grid(raw::queues,
                             "clFinish returns only when all commands queued before it have completed (clFinish).")
                       .only_on("opencl")
                       .explains({"*queue*", "*/timed_*"})) {
  const auto gate = RAW(clCreateUserEvent).make(context());
  const auto work = RAW(clEnqueueMarkerWithWaitList).event(queue(), 1, gate.list());
  const std::jthread opener = raw::open_soon(gate);
  RAW(clFlush)(queue());
  opencl().finish();
  const auto state = RAW(clGetEventInfo).ask<cl_int>(work, CL_EVENT_COMMAND_EXECUTION_STATUS);
  RAW(clWaitForEvents)(1, work.list());
  EXPECT_EQ(state, CL_COMPLETE) << "clFinish returned before the queue's work had ended";
}

// Each thread has a context of its own, so they share nothing but the driver.
GPUASSAY_CASE_WITH(
    OpenClCase, driver, threads,
    raw::grid(
        raw::queues,
        "Any thread may make any call, unless two use one kernel object at once (OpenCL API, Multiple Host Threads).")
        .only_on("opencl")
        .explains({"memory/many_threads"})) {
  const auto count_up = [&] {
    raw::OpenCl own(device(), true);
    const Object program = own.build(embedded("addition.cl"));
    const Object items = own.allocate(4096);
    own.fill(items, 0, 4096, std::byte{0});
    for (int round = 0; round < 20; ++round) {
      own.launch(program, "add", {1024}, {}, {raw::Argument::handle(items)});
    }
    HostArray counts(int32, {1024});
    own.read(items, 0, counts.bytes());
    expect_equal(counts, tabulate(int32, 1024, [](auto) { return 20; }));
  };
  std::future<void> other = std::async(std::launch::async, count_up);
  count_up();
  other.get();
}

}  // namespace gpuassay::cases
