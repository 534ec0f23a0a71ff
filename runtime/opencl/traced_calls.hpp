#pragma once

// Within the namespace gpuassay these hide OpenCL's own functions, so that every call is traced.

#include <CL/cl.h>

#include "gpuassay/driver_call.hpp"

namespace gpuassay {

// clang-format off
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a declarator.
#define X(call) inline constexpr Traced<decltype(::call)> call{#call, ::call};
X(clBuildProgram) X(clCreateBuffer) X(clCreateCommandQueue) X(clCreateContext) X(clCreateImage) X(clCreateKernel)
X(clCreateProgramWithBinary) X(clCreateProgramWithSource) X(clCreateSampler) X(clCreateSubBuffer) X(clCreateUserEvent)
X(clEnqueueBarrierWithWaitList) X(clEnqueueCopyBuffer) X(clEnqueueCopyBufferToImage) X(clEnqueueFillBuffer)
X(clEnqueueMapBuffer) X(clEnqueueMarkerWithWaitList) X(clEnqueueNDRangeKernel) X(clEnqueueReadBuffer)
X(clEnqueueUnmapMemObject) X(clEnqueueWriteBuffer) X(clEnqueueWriteImage) X(clFinish) X(clFlush) X(clGetDeviceIDs)
X(clGetDeviceInfo) X(clGetEventInfo) X(clGetEventProfilingInfo) X(clGetKernelArgInfo) X(clGetKernelInfo)
X(clGetKernelWorkGroupInfo) X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetProgramBuildInfo) X(clGetProgramInfo)
X(clGetSupportedImageFormats) X(clReleaseCommandQueue) X(clReleaseContext) X(clReleaseEvent) X(clReleaseKernel)
X(clReleaseMemObject) X(clReleaseProgram) X(clReleaseSampler) X(clSetKernelArg)
X(clSetUserEventStatus) X(clWaitForEvents)
#undef X
// clang-format on

}  // namespace gpuassay
