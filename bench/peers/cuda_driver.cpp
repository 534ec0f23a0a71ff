// The same transfers by the CUDA driver's own calls, on the same stream.

#include <bit>

#include "cuda/driver_api.hpp"
#include "transfers.hpp"

namespace gpuassay::bench {
namespace {

using cuda::api;

void check(CUresult status) {
  if (status != CUDA_SUCCESS) api().failed_call("a call for the transfer", status).raise<DriverError>();
}

/// Makes the device's primary context current, which is the one that the runtime uses.
class Current {
 public:
  explicit Current(const Device& device) : device_(static_cast<CUdevice>(device.native_handle())) {
    check(api().cuDevicePrimaryCtxRetain(&context_, device_));
    check(api().cuCtxPushCurrent(context_));
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    driver_.cuCtxPopCurrent(&context_);
    driver_.cuDevicePrimaryCtxRelease(device_);
  }

 private:
  const cuda::DriverApi& driver_ = api();
  CUdevice device_;
  CUcontext context_ = nullptr;
};

CUstream stream_of(const Buffer& buffer) {
  return std::bit_cast<CUstream>(buffer.queue().native_handle());
}

}  // namespace

GPUASSAY_BENCHMARK(memory, upload, peer_transfers_grid().only_on("cuda").by_peer("cuda")) {
  const Current current(device());
  measure_upload(*this, [](const Buffer& to, const HostSide& from) {
    check(api().cuMemcpyHtoDAsync(to.native_handle() + to.offset(), from.bytes.data(), to.nbytes(), stream_of(to)));
  });
}

GPUASSAY_BENCHMARK(memory, download, peer_transfers_grid().only_on("cuda").by_peer("cuda")) {
  const Current current(device());
  measure_download(*this, [](const Buffer& from, const HostSide& to) {
    check(
        api().cuMemcpyDtoHAsync(to.bytes.data(), from.native_handle() + from.offset(), from.nbytes(), stream_of(from)));
  });
}

}  // namespace gpuassay::bench
