// The statuses that bindings turn into exceptions.

#include "driver/opencl/api_case.hpp"

namespace gpuassay::cases {
namespace {

using Sizes = std::vector<std::size_t>;

/// What the wrong calls are made with.
class ErrorCase : public ApiCase {
 public:
  using ApiCase::ApiCase;

  /// The kernel `step_up`, with its arguments set.
  Handle<cl_kernel> ready(const char* name = "step_up") const {
    auto made = kernel(name);
    raw::set_arguments(made, {Argument::handle(target)});
    if (std::string(name) == "step_up") raw::set_arguments(made, {Argument::handle(target), Argument::value(1)});
    return made;
  }
  Handle<cl_kernel> reader() const {
    const std::string source =
        "kernel void f(read_only image2d_t from, global float4* to) { *to = read_imagef(from, (int2)0); }";
    return opencl().kernel(driver().compile(source, ""), "f");
  }
  Handle<cl_mem> image(cl_mem_flags access = CL_MEM_READ_WRITE) const {
    require(info().max_texture_2d > 0, "images");
    return opencl().image(HostArray(float32, {4, 4, 4}), {.channels = 4}, {}, access);
  }
  Handle<cl_event> ended(cl_command_queue on) const {
    auto event = RAW(clEnqueueFillBuffer).event(on, poisoned(4), items, 4, 0, 4);
    RAW(clWaitForEvents)(1, event.list());
    return event;
  }

  const Handle<cl_mem> target = buffer(items);
  HostArray room{uint8, {4096}};
};

// The options are invalid, and the build has failed, so the page's condition for either status holds.
void refuse_unknown_option(ErrorCase& it) {
  const cl_int status =
      RAW(clBuildProgram).status(it.opencl().program("kernel void f() {}"), 0, nullptr, "-no-such-option");
  if (status != CL_BUILD_PROGRAM_FAILURE) raw::expect_status(status, CL_INVALID_BUILD_OPTIONS, "clBuildProgram");
}

// clang-format off
#define REFUSES(call, status, ...) []([[maybe_unused]] ErrorCase& it) { RAW(call).refuses(status, __VA_ARGS__); }
constexpr std::size_t bytes = ApiCase::bytes;
const std::map<std::string, void (*)(ErrorCase&)> mistakes{
    {"empty_buffer", REFUSES(clCreateBuffer, CL_INVALID_BUFFER_SIZE, it.context(), 0, 0)},
    {"flags_that_conflict", REFUSES(clCreateBuffer, CL_INVALID_VALUE, it.context(), CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4)},
    {"no_host_pointer", REFUSES(clCreateBuffer, CL_INVALID_HOST_PTR, it.context(), CL_MEM_COPY_HOST_PTR, 4)},
    {"stray_host_pointer", REFUSES(clCreateBuffer, CL_INVALID_HOST_PTR, it.context(), 0, 4, it.room)},
    {"read_past_end", REFUSES(clEnqueueReadBuffer, CL_INVALID_VALUE, it.queue(), it.target, CL_TRUE, 4, bytes, it.room)},
    {"write_past_end", REFUSES(clEnqueueWriteBuffer, CL_INVALID_VALUE, it.queue(), it.target, CL_TRUE, 4, bytes, it.room)},
    {"map_past_end", REFUSES(clEnqueueMapBuffer, CL_INVALID_VALUE, it.queue(), it.target, CL_TRUE, CL_MAP_READ, 4, bytes)},
    {"map_barred", REFUSES(clEnqueueMapBuffer, CL_INVALID_OPERATION, it.queue(), it.opencl().allocate(4, CL_MEM_HOST_NO_ACCESS, nullptr), CL_TRUE, CL_MAP_READ, 0, 4)},
    {"rectangle_past_end", REFUSES(clEnqueueReadBufferRect, CL_INVALID_VALUE, it.queue(), it.target, CL_TRUE, Sizes{0, 1, 0}, Sizes{0, 0, 0}, Sizes{bytes / 2, 2, 1}, 0, 0, 0, 0, it.room)},
    {"copy_overlap", REFUSES(clEnqueueCopyBuffer, CL_MEM_COPY_OVERLAP, it.queue(), it.target, it.target, 0, 4, 8)},
    {"fill_of_odd_width", REFUSES(clEnqueueFillBuffer, CL_INVALID_VALUE, it.queue(), it.target, it.room, 3, 0, 12)},
    {"fill_off_pattern", REFUSES(clEnqueueFillBuffer, CL_INVALID_VALUE, it.queue(), it.target, it.room, 4, 2, 12)},
    {"image_past_end", REFUSES(clEnqueueReadImage, CL_INVALID_VALUE, it.queue(), it.image(), CL_TRUE, Sizes{1, 0, 0}, Sizes{4, 1, 1}, 0, 0, it.room)},
    {"image_access", REFUSES(clSetKernelArg, CL_INVALID_ARG_VALUE, it.reader(), 0, sizeof(cl_mem), static_cast<const void*>(it.image(CL_MEM_WRITE_ONLY).list()))},
    {"broken_source", REFUSES(clBuildProgram, CL_BUILD_PROGRAM_FAILURE, it.opencl().program("#error on purpose\n"))},
    {"unknown_option", refuse_unknown_option},
    {"program_not_built", REFUSES(clCreateKernel, CL_INVALID_PROGRAM_EXECUTABLE, it.opencl().program("kernel void f() {}"), "f")},
    {"unknown_kernel", REFUSES(clCreateKernel, CL_INVALID_KERNEL_NAME, it.program(), "absent")},
    {"argument_index", REFUSES(clSetKernelArg, CL_INVALID_ARG_INDEX, it.ready(), 2, 4, it.room)},
    {"argument_size", REFUSES(clSetKernelArg, CL_INVALID_ARG_SIZE, it.ready(), 1, 8, it.room)},
    {"value_for_local", REFUSES(clSetKernelArg, CL_INVALID_ARG_VALUE, it.kernel("through_local"), 1, 256, it.room)},
    {"argument_not_set", REFUSES(clEnqueueNDRangeKernel, CL_INVALID_KERNEL_ARGS, it.queue(), it.kernel("step_up"), 1, nullptr, Sizes{1})},
    {"no_dimensions", REFUSES(clEnqueueNDRangeKernel, CL_INVALID_WORK_DIMENSION, it.queue(), it.ready(), 0, nullptr, Sizes{1})},
    {"group_does_not_divide", REFUSES(clEnqueueNDRangeKernel, CL_INVALID_WORK_GROUP_SIZE, it.queue(), it.ready(), 1, nullptr, Sizes{3}, Sizes{2})},
    {"group_not_as_required", REFUSES(clEnqueueNDRangeKernel, CL_INVALID_WORK_GROUP_SIZE, it.queue(), it.ready("in_pairs"), 1, nullptr, Sizes{2}, Sizes{1})},
    {"missing_wait_list", REFUSES(clEnqueueMarkerWithWaitList, CL_INVALID_EVENT_WAIT_LIST, it.queue(), 1)},
    {"status_of_command", REFUSES(clSetUserEventStatus, CL_INVALID_EVENT, it.ended(it.queue()), CL_COMPLETE)},
    {"times_not_kept", REFUSES(clGetEventProfilingInfo, CL_PROFILING_INFO_NOT_AVAILABLE, it.ended(it.opencl().make_queue(0)), CL_PROFILING_COMMAND_END, 8, it.room)},
    {"unknown_query", REFUSES(clGetDeviceInfo, CL_INVALID_VALUE, it.id(), 0x0FFF, 4096, it.room)},
    {"answer_too_long", REFUSES(clGetDeviceInfo, CL_INVALID_VALUE, it.id(), CL_DEVICE_GLOBAL_MEM_SIZE, 4, it.room)}};
// clang-format on

}  // namespace

GPUASSAY_CASE_WITH(ErrorCase, driver, error_code,
                   on_opencl(raw::bad_arguments,
                             "A wrong call gives the status that its page lists for the mistake, and has no effect "
                             "(OpenCL API, under the call that the message names).")
                       .quick({rows_of("mistake", mistakes)})) {
  mistakes.at(text("mistake"))(*this);
  expect_contents(target, items);
}

}  // namespace gpuassay::cases
