// Fails each driver call of a workload in turn. GPUASSAY_FAULTY_DRIVER names the library that does the failing.

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <numeric>

#include "fault_control.hpp"
#include "test_device.hpp"

namespace gpuassay {
namespace {

using testing::HasSubstr;

class FaultSweep : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    const char* path = std::getenv("GPUASSAY_FAULTY_DRIVER");
    ASSERT_NE(path, nullptr);
    void* const library = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    ASSERT_NE(library, nullptr) << path << " was not loaded";
    control = reinterpret_cast<decltype(&gpuassay_fault_control)>(dlsym(library, "gpuassay_fault_control"))();
    // The stand-in for CUDA moves memory, but runs no kernel.
    runs_kernels = device().info().name != "Stand-in";
    out_of_memory = id.starts_with("cuda") ? 2 : -4;
    other_failure = id.starts_with("cuda") ? 1 : -30;
  }

  void TearDown() override {
    if (control != nullptr) control->failing_call = 0;
    OnDevice::TearDown();
  }

  void fail(long call, int status, bool persists) const {
    control->calls = 0;
    control->failing_call = call;
    control->status = status;
    control->persists = persists;
  }

  void use_memory(const Context& context, const Array& array) const {
    const Queue other = context.new_queue();
    const PinnedMemory pinned = context.pinned(256);
    const Buffer copy = context.buffer(256, Placement::host).on(other);
    const Event start = context.queue().record();
    other.wait_for(start);
    Hold hold = context.device_info().asynchronous ? other.hold() : nullptr;
    copy.fill(std::byte{7});
    copy.slice(0, 8).copy_from(array.buffer().slice(4, 12));
    in_flight_from = control->calls + 1;
    copy.read_async(pinned);
    const Event end = other.record();
    hold.reset();
    end.wait();
    EXPECT_TRUE(end.done());
    if (context.device_info().device_timer) {
      EXPECT_GE(end.seconds_since(start), 0);
    }
    EXPECT_EQ(static_cast<int>(pinned.bytes()[4]), 2);
    EXPECT_EQ(static_cast<int>(pinned.bytes()[255]), 7);
  }

  void use_kernels(const Context& context, const Array& array) const {
    const Program program = context.program(embedded("workload.cl"));
    const Array out = context.empty(Dtype::of<int>(), {1});
    const Array image = array.slice({0, 16}).reshape({2, 2, 4});
    const Texture uploaded(context.queue(), std::vector<float>(4));
    program.kernel("read_both")(1, out, Texture(array.reshape({64, 4}), {.channels = 4}),
                                Texture(image, {.channels = 4}));
    program.kernel("add")({4, 4}, array.slice({128, 132}), 1000, LocalMemory{16});
    const std::vector<int> results{out.item<int>(), reduce(array).item<int>(),
                                   inclusive_scan(array.slice({.step = -1}).copy()).get<int>()[1]};
    if (runs_kernels) {
      EXPECT_EQ(results, (std::vector{4 + 8, 255 * 128 + 4000, 255 + 254}));
    }
  }

  void run_workload() const {
    std::vector<int> host(256);
    std::iota(host.begin(), host.end(), 0);
    const Device found = find_device(id);
    const Context context(found, {.cache = {.directory = folder}});
    {
      const Array array = context.array(host);
      EXPECT_EQ(array.get<int>(), host);
      use_memory(context, array);
      in_flight_until = control->calls;
      use_kernels(context, array);
    }
    // This one is compiled each time, where the others come from the cache.
    const Context uncached(found, {.cache = {.enabled = false}});
    uncached.program("typedef int word; GA_KERNEL void f(word a) {}").binary();
    context.queue().finish();
    context.trim();
    EXPECT_EQ(context.memory().live_bytes, 0);
  }

  void sweep(int status, bool persists) const {
    run_workload();
    fail(0, 0, false);
    run_workload();
    const long calls = control->calls;
    const std::pair in_flight(in_flight_from, in_flight_until);
    long raised = 0;
    for (long call = 1; call <= calls && !HasFailure(); ++call) {
      SCOPED_TRACE("call " + std::to_string(call));
      fail(call, status, persists);
      raised += message_of<Error>([&] { run_workload(); }).empty() ? 0 : 1;
      // If no wait ever works again, page-locked memory that a copy may be writing must stay, with its context.
      const bool must_keep = persists && call >= in_flight.first && call <= in_flight.second;
      const long kept = control->live_objects.exchange(0);
      EXPECT_LE(kept, must_keep ? 3 : 0);
      EXPECT_GE(kept, 0);
    }
    // The rest are waits during teardown, and failures that a second try gets past.
    EXPECT_GT(raised, calls * 3 / 4);
    std::cout << raised << " of " << calls << " failed calls raised an error; the others gave right results\n";
  }

  FaultControl* control = nullptr;
  bool runs_kernels = true;
  int out_of_memory = 0;
  int other_failure = 0;
  mutable long in_flight_from = 0;  ///< The calls between an asynchronous copy and the end of its memory.
  mutable long in_flight_until = 0;
};

TEST_F(FaultSweep, EachCallFailsOnce) {
  sweep(other_failure, false);
}

TEST_F(FaultSweep, MemoryRunsOutForGood) {
  sweep(out_of_memory, true);
}

TEST_F(FaultSweep, EveryCallFailsClearlyOnceTheDeviceIsLost) {
  {
    const Context context = cached_context();
    const Array array = context.array(std::vector{1, 2, 3});
    fail(1, other_failure, false);
    EXPECT_THROW(context.queue().finish(), DeviceLost);
    EXPECT_THAT(message_of<DeviceLost>([&] { array.get<int>(); }), HasSubstr("lost earlier"));
    EXPECT_THROW(context.buffer(1), DeviceLost);
    EXPECT_THROW(array + array, DeviceLost);
    EXPECT_THROW(context.program(""), DeviceLost);
    EXPECT_THAT(array.describe(), HasSubstr("int32"));
  }
  EXPECT_EQ(control->live_objects, 0);
}

TEST_F(FaultSweep, PageLockedMemoryOutlivesACopyThatCannotBeWaitedFor) {
  {
    const Context context = cached_context();
    const PinnedMemory pinned = context.pinned(256);
    const Buffer buffer = context.buffer(256);
    buffer.write_async(pinned);
    fail(1, out_of_memory, true);
  }
  EXPECT_GT(control->live_objects.exchange(0), 0);
}

TEST_F(FaultSweep, DriverOutOfMemoryEmptiesThePoolBeforeItIsReported) {
  const Context context = cached_context();
  context.buffer(100);
  fail(1, out_of_memory, false);
  const Buffer held = context.buffer(200);
  EXPECT_EQ(context.memory().pooled_bytes, 0);
  fail(1, out_of_memory, true);
  EXPECT_THAT(message_of<OutOfMemory>([&] { context.buffer(300); }),
              HasSubstr("300 B (300 bytes, buffer) with 200 B live"));
  fail(0, 0, false);
}

}  // namespace
}  // namespace gpuassay
