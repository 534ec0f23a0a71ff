// The same transfers by OpenCL's own calls, on the same queue.

#include <CL/cl.h>

#include <bit>

#include "transfers.hpp"

namespace gpuassay::bench {
namespace {

template <class Call>
void transfer(Call call, const Buffer& buffer, const HostSide& host) {
  const cl_int status = call(std::bit_cast<cl_command_queue>(buffer.queue().native_handle()),
                             std::bit_cast<cl_mem>(buffer.native_handle()), host.pinned ? CL_FALSE : CL_TRUE,
                             buffer.offset(), buffer.nbytes(), host.bytes.data(), 0, nullptr, nullptr);
  if (status != CL_SUCCESS) throw DriverError("the transfer failed with status " + std::to_string(status));
}

}  // namespace

GPUASSAY_BENCHMARK(memory, upload, peer_transfers_grid().only_on("opencl").by_peer("opencl")) {
  measure_upload(*this, [](const Buffer& to, const HostSide& from) { transfer(clEnqueueWriteBuffer, to, from); });
}

GPUASSAY_BENCHMARK(memory, download, peer_transfers_grid().only_on("opencl").by_peer("opencl")) {
  measure_download(*this, [](const Buffer& from, const HostSide& to) { transfer(clEnqueueReadBuffer, from, to); });
}

}  // namespace gpuassay::bench
