// What only OpenCL's buffers have: maps, host pointers and sub-buffers.

#include <atomic>
#include <map>
#include <thread>

#include "launches.hpp"
#include "raw/opencl.hpp"

namespace gpuassay::cases {
namespace {

using raw::Argument;
using raw::Object;

const Axis every_flag{"flag", {"none", "copy_host_ptr", "alloc_host_ptr", "use_host_ptr"}};
const std::vector<std::string> slice_users{"driver/*sub_buffer*", "buffer/*", "kernel/*",   "texture/*",
                                           "lifetime/*",          "math/*",   "language/*", "launch/*"};

class BufferCase : public raw::OpenClCase {
 public:
  using OpenClCase::OpenClCase;

  /// A buffer that holds `host`, made with the grid's flag.
  Object flagged(const HostArray& host) {
    const std::map<std::string, cl_mem_flags> flags{{"none", 0},
                                                    {"copy_host_ptr", CL_MEM_COPY_HOST_PTR},
                                                    {"alloc_host_ptr", CL_MEM_ALLOC_HOST_PTR},
                                                    {"use_host_ptr", CL_MEM_USE_HOST_PTR}};
    const cl_mem_flags flag = flags.at(text("flag"));
    const bool from_host = flag == CL_MEM_COPY_HOST_PTR || flag == CL_MEM_USE_HOST_PTR;
    lent_.assign(host.bytes().begin(), host.bytes().end());
    Object made = opencl().allocate(lent_.size(), flag, from_host ? lent_.data() : nullptr);
    if (!from_host) driver().write(made, 0, host.bytes());
    return made;
  }

  /// Inverts 1024 bytes through a kernel, and gives what `host` then becomes.
  HostArray invert(const Object& part, const HostArray& host, std::size_t origin) const {
    driver().launch(driver().build(embedded("basic.cl")), "invert", {1024}, {}, {Argument::handle(part)});
    return inverted(host, origin);
  }

 private:
  std::vector<std::byte> lent_;
};

}  // namespace

GPUASSAY_CASE_WITH(BufferCase, driver, map,
                   raw::grid(raw::buffers,
                             "A mapped region holds the buffer's bytes, and what is written there is in the buffer "
                             "once it is unmapped (clEnqueueMapBuffer).")
                       .quick({every_flag, {"offset", {0, 4099}}, sizes({1001, 1048577})})
                       .needs(arrays(1))
                       .only_on("opencl")
                       .explains({"*page_locked*", "*/timed_*", "driver/map_around_kernel/*",
                                  "driver/host_access/*"})) {
  const auto offset = static_cast<std::size_t>(number("offset"));
  const HostArray before = inputs().bytes(number("offset") + size() + 9);
  const HostArray part = inputs().bytes(size());
  const raw::Handle<cl_mem> whole = flagged(before);
  void* const address =
      RAW(clEnqueueMapBuffer).pointer(queue(), whole, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, offset, size());
  const std::span mapped(static_cast<std::byte*>(address), size());
  const std::vector seen(mapped.begin(), mapped.end());
  std::copy(part.bytes().begin(), part.bytes().end(), mapped.begin());
  RAW(clEnqueueUnmapMemObject)(queue(), whole, address);
  expect_contents(whole, overwritten(before, offset, part.bytes()));
  expect_equal(seen, before.bytes().subspan(offset, size()));
}

// The sub-buffer starts at the last aligned place up to byte n.
GPUASSAY_CASE_WITH(BufferCase, driver, sub_buffer,
                   raw::grid(raw::buffers, "A sub-buffer is the given region of its buffer (clCreateSubBuffer).")
                       .quick({every_flag, sizes({1, 4096})})
                       .quick({{"flag", {"none"}}, sizes({36864000})})
                       .needs(arrays(1))
                       .only_on("opencl")
                       .controls(Control::guards)
                       .explains(slice_users)) {
  const std::size_t origin = size() / info().slice_alignment * info().slice_alignment;
  const HostArray host = inputs().bytes(size() + 4096);
  const Object whole = flagged(host);
  const Object part = opencl().sub_buffer(whole, origin, 2048);
  expect_equal(contents(part, uint8, {2048}).bytes(), host.bytes().subspan(origin, 2048));
  expect_contents(whole, invert(part, host, origin));
}

GPUASSAY_CASE_WITH(BufferCase, driver, sub_buffer_release_order,
                   raw::grid(raw::buffers, "A buffer is deleted only after its sub-buffers are (clReleaseMemObject).")
                       .quick({{"first", {"parent", "child"}}})
                       .only_on("opencl")
                       .in_own_process()
                       .explains(slice_users)) {
  const HostArray host = inputs().bytes(8192);
  Object whole = buffer(host);
  Object part = opencl().sub_buffer(whole, 4096, 4096);
  const HostArray expected = invert(part, host, 4096);
  if (text("first") == "parent") {
    whole.reset();
    expect_equal(contents(part, uint8, {4096}).bytes(), expected.bytes().subspan(4096));
  } else {
    part.reset();
    expect_contents(whole, expected);
  }
}

// The pause varies, so that some reads are enqueued just as the kernel ends.
GPUASSAY_CASE_WITH(BufferCase, driver, sub_buffer_released_in_use,
                   raw::grid(raw::buffers,
                             "A released buffer lives until the commands that use it end (clReleaseMemObject).")
                       .full({})
                       .only_on("opencl")
                       .in_own_process()) {
  const auto invert = opencl().kernel(driver().build(embedded("basic.cl")), "invert");
  const std::size_t count = 16;
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::seconds(3);
  for (std::int64_t round = 0; Clock::now() < end; ++round) {
    const Object whole = poisoned(8192);
    Object part = opencl().sub_buffer(whole, 4096, count);
    raw::set_arguments(invert, {Argument::handle(part)});
    RAW(clEnqueueNDRangeKernel)(queue(), invert, 1, nullptr, &count);
    part.reset();
    const auto until = Clock::now() + std::chrono::nanoseconds(round % 500 * 100);
    while (Clock::now() < until) {
    }
    ASSERT_EQ(contents(whole, uint8, {8192}).bytes()[4096], ~Output::poison);
  }
}

// The specification has it refused, but a driver that gets it right does no harm.
GPUASSAY_CASE_WITH(BufferCase, driver, misaligned_sub_buffer,
                   raw::grid(raw::buffers,
                             "A misaligned origin gives CL_MISALIGNED_SUB_BUFFER_OFFSET (clCreateSubBuffer).")
                       .only_on("opencl")) {
  const HostArray host = inputs().bytes(4096);
  const Object whole = buffer(host);
  Object part;
  try {
    part = opencl().sub_buffer(whole, 4, 2048);
  } catch (const std::runtime_error& error) {
    expect_mentions(error.what(), {"CL_MISALIGNED_SUB_BUFFER_OFFSET"});
    return;
  }
  expect_contents(whole, invert(part, host, 4));
}

GPUASSAY_CASE_WITH(BufferCase, driver, release_destroys_buffer,
                   raw::wish(raw::buffers).only_on("opencl").explains({"driver/memory_is_returned", "headroom/*"})) {
  // Static, since a driver may call back at any time.
  static std::atomic<bool> destroyed;
  destroyed = false;
  auto made = buffer(inputs().bytes(MiB / 2));
  RAW(clSetMemObjectDestructorCallback)(made, [](cl_mem, void*) { destroyed = true; });
  made.reset();
  for (int wait = 0; wait < 200 && !destroyed; ++wait) {
    poisoned(1);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (!destroyed) throw Leak("a buffer was not destroyed within a second of its last release");
}

}  // namespace gpuassay::cases
