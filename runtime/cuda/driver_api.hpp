#pragma once

#include <cuda.h>

#include <string>
#include <string_view>

#include "shared_library.hpp"

// Every entry point that the backend uses.
// clang-format off
#define GPUASSAY_CUDA_CALLS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) \
  X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) \
  X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuMemGetInfo) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) \
  X(cuMemFreeHost) X(cuMemHostGetDevicePointer) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) \
  X(cuMemcpy3DAsync) X(cuMemsetD8Async) X(cuArray3DCreate) X(cuArrayDestroy) X(cuTexObjectCreate) \
  X(cuTexObjectDestroy) X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) \
  X(cuLaunchHostFunc) X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) \
  X(cuModuleLoadDataEx) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal) X(cuFuncGetAttribute) \
  X(cuFuncSetAttribute) X(cuLaunchKernel)
// clang-format on

namespace gpuassay::cuda {

/// The Driver API's table of entry points.
struct DriverApi {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a declarator.
#define GPUASSAY_DECLARE(call) Traced<decltype(::call)> call{#call};
  GPUASSAY_CUDA_CALLS(GPUASSAY_DECLARE)
#undef GPUASSAY_DECLARE
  /// In its first version: newer headers rename it to one that drivers before 12.8 lack.
  Traced<CUresult(float*, CUevent, CUevent)> event_elapsed_time{"cuEventElapsedTime"};

  /// Opens libcuda, or throws DriverError.
  DriverApi() {
    const SharedLibrary library("libcuda.so.1");
#define GPUASSAY_FIND(call) library.find((call).function, GPUASSAY_EXPANDED_NAME(call));
    GPUASSAY_CUDA_CALLS(GPUASSAY_FIND)
#undef GPUASSAY_FIND
    library.find(event_elapsed_time.function, "cuEventElapsedTime");
  }

  FailedCall failed_call(std::string_view call, CUresult status) const {
    const char* name = nullptr;
    if (cuGetErrorName(status, &name) != CUDA_SUCCESS) name = "";
    return {std::string(call), name, status};
  }
};

/// The table, opened on first use.
inline const DriverApi& api() {
  static const DriverApi table;
  return table;
}

/// A version as CUDA numbers it (13000), for people to read ("13.0").
inline std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

}  // namespace gpuassay::cuda
