// An OpenCL layer that fails a chosen call, and counts live objects. Calls that only let go of something never
// fail, since no caller could do anything about that.

#include <tuple>
#include <type_traits>

#include "fault_control.hpp"
#include "layer_entry.hpp"

namespace {

FaultControl control;

template <auto entry, class Result, class... Parameters>
Result may_fail(Parameters... arguments) {
  const auto last = std::get<sizeof...(Parameters) - 1>(std::tuple(arguments...));
  if (control.fails_now()) {
    // With no wait left, textures are released under queued kernels. OpenCL allows that, but PoCL 3.1 crashes.
    if constexpr (std::is_same_v<std::tuple<Parameters...>, std::tuple<cl_command_queue>>) {
      if (control.persists) (layer::below.*entry)(arguments...);
    }
    if constexpr (std::is_pointer_v<Result>) {
      *last = control.status;
      return nullptr;
    } else {
      return control.status;
    }
  }
  const Result result = (layer::below.*entry)(arguments...);
  // A mapping is not an object. An event is, wherever one is asked for.
  if constexpr (std::is_pointer_v<Result> && !std::is_same_v<Result, void*>) control.live_objects += result != nullptr;
  if constexpr (std::is_same_v<decltype(last), cl_event* const>)
    control.live_objects += last != nullptr && result == CL_SUCCESS;
  return result;
}

template <auto entry, class Object>
cl_int release(Object object) {
  --control.live_objects;
  return (layer::below.*entry)(object);
}

template <auto... entries>
void make_fallible(cl_icd_dispatch& table) {
  ((table.*entries = may_fail<entries>), ...);
}

template <auto... entries>
void count_releases(cl_icd_dispatch& table) {
  ((table.*entries = release<entries>), ...);
}

}  // namespace

FaultControl* gpuassay_fault_control() {
  return &control;
}

void layer::install(cl_icd_dispatch& table) {
  using T = cl_icd_dispatch;
  make_fallible<&T::clGetPlatformInfo, &T::clGetDeviceIDs, &T::clGetDeviceInfo, &T::clCreateContext,
                &T::clCreateCommandQueue, &T::clCreateBuffer, &T::clCreateSubBuffer, &T::clCreateImage,
                &T::clCreateSampler, &T::clGetSupportedImageFormats, &T::clCreateProgramWithSource,
                &T::clCreateProgramWithBinary, &T::clBuildProgram, &T::clGetProgramInfo, &T::clGetProgramBuildInfo,
                &T::clCreateKernel, &T::clGetKernelInfo, &T::clGetKernelArgInfo, &T::clGetKernelWorkGroupInfo,
                &T::clSetKernelArg, &T::clCreateUserEvent, &T::clWaitForEvents, &T::clGetEventInfo,
                &T::clGetEventProfilingInfo, &T::clFlush, &T::clFinish, &T::clEnqueueReadBuffer,
                &T::clEnqueueWriteBuffer, &T::clEnqueueCopyBuffer, &T::clEnqueueFillBuffer, &T::clEnqueueMapBuffer,
                &T::clEnqueueWriteImage, &T::clEnqueueCopyBufferToImage, &T::clEnqueueNDRangeKernel,
                &T::clEnqueueMarkerWithWaitList, &T::clEnqueueBarrierWithWaitList>(table);
  count_releases<&T::clReleaseContext, &T::clReleaseCommandQueue, &T::clReleaseMemObject, &T::clReleaseSampler,
                 &T::clReleaseProgram, &T::clReleaseKernel, &T::clReleaseEvent>(table);
}
