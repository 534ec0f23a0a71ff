#include "opencl_calls/dialect.hpp"

namespace gpuassay::opencl_calls {

const sequences::Api& api() {
#define F(function) sequences::by_words(RAW(function))
  // It is left to the exit, since a callback of a sequence that failed may still come.
  // clang-format off
  static const auto* const all = new sequences::Api{{
      F(clBuildProgram), F(clCloneKernel), F(clCompileProgram), F(clCreateBuffer), F(clCreateBufferWithProperties),
      F(clCreateCommandQueue), F(clCreateCommandQueueWithProperties), F(clCreateContext), F(clCreateImage),
      F(clCreateImageWithProperties), F(clCreateKernel), F(clCreateProgramWithBinary), F(clCreateProgramWithSource),
      F(clCreateSampler), F(clCreateSamplerWithProperties), F(clCreateSubBuffer), F(clCreateSubDevices),
      F(clCreateUserEvent), F(clEnqueueBarrierWithWaitList), F(clEnqueueCopyBuffer), F(clEnqueueCopyBufferRect),
      F(clEnqueueCopyBufferToImage), F(clEnqueueCopyImage), F(clEnqueueCopyImageToBuffer), F(clEnqueueFillBuffer),
      F(clEnqueueFillImage), F(clEnqueueMapBuffer), F(clEnqueueMapImage), F(clEnqueueMarkerWithWaitList),
      F(clEnqueueMigrateMemObjects), F(clEnqueueNDRangeKernel), F(clEnqueueReadBuffer), F(clEnqueueReadBufferRect),
      F(clEnqueueReadImage), F(clEnqueueSVMFree), F(clEnqueueSVMMap), F(clEnqueueSVMMemFill), F(clEnqueueSVMMemcpy),
      F(clEnqueueSVMUnmap), F(clEnqueueUnmapMemObject), F(clEnqueueWriteBuffer), F(clEnqueueWriteBufferRect),
      F(clEnqueueWriteImage), F(clFinish), F(clFlush), F(clGetCommandQueueInfo), F(clGetContextInfo),
      F(clGetDeviceInfo), F(clGetEventInfo), F(clGetEventProfilingInfo), F(clGetImageInfo), F(clGetKernelArgInfo),
      F(clGetKernelInfo), F(clGetKernelWorkGroupInfo), F(clGetMemObjectInfo), F(clGetProgramBuildInfo),
      F(clGetProgramInfo), F(clGetSamplerInfo), F(clGetSupportedImageFormats), F(clLinkProgram),
      F(clReleaseCommandQueue), F(clReleaseContext), F(clReleaseDevice), F(clReleaseEvent), F(clReleaseKernel),
      F(clReleaseMemObject), F(clReleaseProgram), F(clReleaseSampler), F(clRetainCommandQueue), F(clRetainContext),
      F(clRetainDevice), F(clRetainEvent), F(clRetainKernel), F(clRetainMemObject), F(clRetainProgram),
      F(clRetainSampler), F(clSVMAlloc), F(clSVMFree), F(clSetContextDestructorCallback), F(clSetEventCallback),
      F(clSetKernelArg), F(clSetKernelArgSVMPointer), F(clSetMemObjectDestructorCallback), F(clSetUserEventStatus),
      F(clWaitForEvents)},
      raw::failed_call<cl_int>};
  // clang-format on
#undef F
  return *all;
}

}  // namespace gpuassay::opencl_calls
