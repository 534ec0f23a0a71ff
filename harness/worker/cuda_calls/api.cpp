#include "cuda_calls/dialect.hpp"

namespace gpuassay::cuda_calls {

const sequences::Api& api() {
// RAW would be given the name that NVIDIA's macros make of it.
#define F(function) sequences::by_words(raw::Call<decltype(::function)>{#function, GPUASSAY_RAW_TEXT(function)})
  // It is left to the exit, since a function of a sequence that failed may still be called.
  // clang-format off
  static const auto* const all = new sequences::Api{{
      F(cuArray3DCreate), F(cuArrayDestroy), F(cuCtxPopCurrent), F(cuCtxPushCurrent), F(cuCtxSynchronize),
      F(cuEventCreate), F(cuEventDestroy), F(cuEventElapsedTime), F(cuEventQuery), F(cuEventRecord),
      F(cuEventSynchronize), F(cuGraphAddChildGraphNode), F(cuGraphAddEmptyNode), F(cuGraphAddKernelNode),
      F(cuGraphAddMemcpyNode), F(cuGraphAddMemsetNode), F(cuGraphClone), F(cuGraphCreate), F(cuGraphDestroy),
      F(cuGraphExecDestroy), F(cuGraphExecKernelNodeSetParams), F(cuGraphExecUpdate), F(cuGraphGetNodes),
      F(cuGraphInstantiateWithFlags), F(cuGraphKernelNodeSetParams), F(cuGraphLaunch), F(cuGraphNodeGetEnabled),
      F(cuGraphNodeSetEnabled), F(cuGraphUpload), F(cuKernelGetFunction), F(cuLaunchHostFunc), F(cuLaunchKernel),
      F(cuLaunchKernelEx), F(cuLibraryGetGlobal), F(cuLibraryGetKernel), F(cuLibraryLoadData), F(cuLibraryUnload),
      F(cuMemAddressFree), F(cuMemAddressReserve), F(cuMemAdvise), F(cuMemAlloc), F(cuMemAllocAsync),
      F(cuMemAllocFromPoolAsync), F(cuMemAllocManaged), F(cuMemAllocPitch), F(cuMemCreate), F(cuMemFree),
      F(cuMemFreeAsync), F(cuMemFreeHost), F(cuMemGetAddressRange), F(cuMemHostAlloc), F(cuMemHostGetDevicePointer),
      F(cuMemHostRegister), F(cuMemHostUnregister), F(cuMemMap), F(cuMemPoolCreate), F(cuMemPoolDestroy),
      F(cuMemPoolGetAttribute), F(cuMemPoolSetAttribute), F(cuMemPoolTrimTo), F(cuMemPrefetchAsync), F(cuMemRelease),
      F(cuMemSetAccess), F(cuMemUnmap), F(cuMemcpy), F(cuMemcpy2D), F(cuMemcpy2DAsync), F(cuMemcpy2DUnaligned),
      F(cuMemcpy3D), F(cuMemcpy3DAsync), F(cuMemcpyAsync), F(cuMemcpyDtoD), F(cuMemcpyDtoDAsync), F(cuMemcpyDtoH),
      F(cuMemcpyDtoHAsync), F(cuMemcpyHtoD), F(cuMemcpyHtoDAsync), F(cuMemsetD16), F(cuMemsetD16Async),
      F(cuMemsetD2D16), F(cuMemsetD2D16Async), F(cuMemsetD2D32), F(cuMemsetD2D32Async), F(cuMemsetD2D8),
      F(cuMemsetD2D8Async), F(cuMemsetD32), F(cuMemsetD32Async), F(cuMemsetD8), F(cuMemsetD8Async),
      F(cuModuleGetFunction), F(cuModuleGetGlobal), F(cuModuleLoadData), F(cuModuleLoadDataEx), F(cuModuleUnload),
      F(cuPointerGetAttribute), F(cuStreamAddCallback), F(cuStreamBeginCapture), F(cuStreamCreate),
      F(cuStreamCreateWithPriority), F(cuStreamDestroy), F(cuStreamEndCapture), F(cuStreamGetCtx),
      F(cuStreamGetFlags), F(cuStreamGetPriority), F(cuStreamIsCapturing), F(cuStreamQuery), F(cuStreamSynchronize),
      F(cuStreamWaitEvent), F(cuStreamWaitValue32), F(cuStreamWriteValue32)},
      [](const char* call, int status) { return raw::failed_call(call, static_cast<CUresult>(status)); }};
  // clang-format on
#undef F
  return *all;
}

}  // namespace gpuassay::cuda_calls
