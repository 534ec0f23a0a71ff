// How long OpenCL's objects live, and devices that are parts of others.

#include "driver/opencl/api_case.hpp"

namespace gpuassay::cases {
namespace {

// Gives up the first reference to an object after taking a second.
template <class Native>
void renew(Handle<Native>& handle, auto retain) {
  retain(handle);
  handle = raw::own(static_cast<Native>(handle));
}

/// One of each object, in a context of their own.
struct Objects {
  Objects(cl_device_id device, HostArray items)
      : context(RAW(clCreateContext).make(nullptr, 1, &device)),
        queue(RAW(clCreateCommandQueue).make(context, device)),
        buffer(RAW(clCreateBuffer).make(context, CL_MEM_COPY_HOST_PTR, items.bytes().size(), items)) {
    const std::string source(embedded("api.cl"));
    const char* text = source.c_str();
    program = RAW(clCreateProgramWithSource).make(context, 1, &text);
    RAW(clBuildProgram)(program);
    kernel = RAW(clCreateKernel).make(program, "step_up");
    raw::set_arguments(kernel, {Argument::handle(buffer), Argument::value(1)});
  }

  Handle<cl_event> launch(const Handle<cl_event>& after = {}) const {
    return RAW(clEnqueueNDRangeKernel)
        .event(queue, kernel, 1, nullptr, &ApiCase::count, nullptr, after ? 1 : 0, after ? after.list() : nullptr);
  }
  HostArray read() const {
    HostArray got(int32, {ApiCase::count});
    RAW(clEnqueueReadBuffer)(queue, buffer, CL_TRUE, 0, ApiCase::bytes, got);
    return got;
  }

  Handle<cl_context> context;
  Handle<cl_command_queue> queue;
  Handle<cl_mem> buffer;
  Handle<cl_program> program;
  Handle<cl_kernel> kernel;
};

}  // namespace

OPENCL_CASE(
    retain,
    on_opencl(
        raw::extras,
        "An object lives until it has been released once more than it was retained (OpenCL API, Reference Count).")) {
  Objects own(id(), items);
  auto launched = own.launch();
  renew(own.context, RAW(clRetainContext));
  renew(own.queue, RAW(clRetainCommandQueue));
  renew(own.buffer, RAW(clRetainMemObject));
  renew(own.program, RAW(clRetainProgram));
  renew(own.kernel, RAW(clRetainKernel));
  renew(launched, RAW(clRetainEvent));
  own.launch(launched);
  expect_equal(own.read(), stepped({1, 1}));
  if (info().max_texture_2d == 0) return;
  auto sampler = opencl().sampler(true, CL_ADDRESS_REPEAT, Filter::nearest);
  renew(sampler, RAW(clRetainSampler));
  ANSWER_IS(RAW(clGetSamplerInfo).ask<cl_addressing_mode>(sampler, CL_SAMPLER_ADDRESSING_MODE), CL_ADDRESS_REPEAT);
}

OPENCL_CASE(release_while_queued,
            on_opencl(raw::extras,
                      "A released object lives on for the objects and commands that use it (clReleaseContext, "
                      "clReleaseProgram, clReleaseKernel, clReleaseEvent).")) {
  Objects own(id(), items);
  const auto gate = RAW(clCreateUserEvent).make(own.context);
  own.context.reset();
  own.program.reset();
  own.launch(own.launch(gate));
  // Only events may be released while a command waits for a user event (clSetUserEventStatus).
  RAW(clSetUserEventStatus)(gate, CL_COMPLETE);
  own.kernel.reset();
  expect_equal(own.read(), stepped({1, 1}));
}

OPENCL_CASE(destructor_callbacks,
            on_opencl(raw::extras,
                      "Destructor callbacks run in the reverse of the order in which they were set, and not before "
                      "the last release (clSetMemObjectDestructorCallback, clSetContextDestructorCallback).")
                .quick({{"of", {"buffer", "context"}}})) {
  static std::atomic<int> calls;
  static std::atomic<int> ended;
  calls = ended = 0;
  const auto watch = [&](auto handle, auto set) {
    using Native = std::remove_cvref_t<decltype(*handle.list())>;
    set(handle, [](Native, void*) { ended = calls = 10 * calls + 1; });
    set(handle, [](Native, void*) { calls = 10 * calls + 2; });
    ANSWER_IS(calls.load(), 0);
  };
  auto* const own_id = id();
  if (text("of") == "buffer") {
    watch(opencl().allocate(bytes, 0, nullptr), RAW(clSetMemObjectDestructorCallback));
  } else {
    require_version("3.0");
    watch(RAW(clCreateContext).make(nullptr, 1, &own_id), RAW(clSetContextDestructorCallback));
  }
  const int order_of_callbacks = awaited(ended);
  ANSWER_IS(order_of_callbacks, 21);
}

OPENCL_CASE(sub_device, on_opencl(raw::extras,
                                  "A sub-device has the compute units that were asked for, names its parent, and runs "
                                  "kernels (clCreateSubDevices, clRetainDevice).")
                            .quick({{"partition", {"equally", "by_counts"}}})) {
  const cl_device_partition_property way =
      text("partition") == "equally" ? CL_DEVICE_PARTITION_EQUALLY : CL_DEVICE_PARTITION_BY_COUNTS;
  const auto offered =
      RAW(clGetDeviceInfo).ask_list<cl_device_partition_property>(id(), CL_DEVICE_PARTITION_PROPERTIES);
  require(std::ranges::count(offered, way) > 0 && info().compute_units > 1, "such partitions");
  const auto units = static_cast<cl_device_partition_property>(info().compute_units / 2);
  const std::array<cl_device_partition_property, 4> properties{way, units, 0, 0};
  std::vector<cl_device_id> made(4);
  cl_uint total = 0;
  RAW(clCreateSubDevices)(id(), properties, made.size(), made, &total);
  ANSWER_IS(total, way == CL_DEVICE_PARTITION_EQUALLY ? info().compute_units / units : 1);
  for (cl_device_id one : std::span(made).first(total)) {
    auto part = raw::own(one);
    renew(part, RAW(clRetainDevice));
    // This reference is kept. A thread of PoCL 3.1 may read a deleted sub-device, and so crash a later case.
    RAW(clRetainDevice)(one);
    ANSWER_IS(RAW(clGetDeviceInfo).ask<cl_uint>(part, CL_DEVICE_MAX_COMPUTE_UNITS), units);
    ANSWER_IS(RAW(clGetDeviceInfo).ask<cl_device_id>(part, CL_DEVICE_PARENT_DEVICE), id());
    const Objects own(part, items);
    own.launch();
    expect_equal(own.read(), stepped({1}));
  }
}

}  // namespace gpuassay::cases
