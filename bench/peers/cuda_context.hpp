#pragma once

// What another library needs to work on the runtime's CUDA arrays.

#include "cuda/driver_api.hpp"
#include "gpuassay/gpuassay.hpp"

namespace gpuassay::bench {

inline void check(CUresult status) {
  if (status != CUDA_SUCCESS) cuda::api().failed_call("a peer's call", status).raise<DriverError>();
}

inline std::uintptr_t address_of(const Array& array) {
  return array.buffer().native_handle() + array.buffer().offset() + array.offset();
}

/// Makes the device's primary context current, which is the one that the runtime uses.
class CurrentContext {
 public:
  explicit CurrentContext(const Device& device) : device_(static_cast<CUdevice>(device.native_handle())) {
    check(driver_.cuDevicePrimaryCtxRetain(&context_, device_));
    check(driver_.cuCtxPushCurrent(context_));
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    driver_.cuCtxPopCurrent(&context_);
    driver_.cuDevicePrimaryCtxRelease(device_);
  }

 private:
  const cuda::DriverApi& driver_ = cuda::api();
  CUdevice device_;
  CUcontext context_ = nullptr;
};

}  // namespace gpuassay::bench
