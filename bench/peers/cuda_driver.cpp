// The same transfers by the CUDA driver's own calls, on the same stream.

#include <bit>

#include "peers/cuda_context.hpp"
#include "transfers.hpp"

namespace gpuassay::bench {
namespace {

using cuda::api;

CUstream stream_of(const Buffer& buffer) {
  return std::bit_cast<CUstream>(buffer.queue().native_handle());
}

}  // namespace

GPUASSAY_BENCHMARK(memory, upload, peer_transfers_grid().only_on("cuda").by_peer("cuda")) {
  const CurrentContext current(device());
  measure_upload(*this, [](const Buffer& to, const HostSide& from) {
    check(api().cuMemcpyHtoDAsync(to.native_handle() + to.offset(), from.bytes.data(), to.nbytes(), stream_of(to)));
  });
}

GPUASSAY_BENCHMARK(memory, download, peer_transfers_grid().only_on("cuda").by_peer("cuda")) {
  const CurrentContext current(device());
  measure_download(*this, [](const Buffer& from, const HostSide& to) {
    check(
        api().cuMemcpyDtoHAsync(to.bytes.data(), from.native_handle() + from.offset(), from.nbytes(), stream_of(from)));
  });
}

}  // namespace gpuassay::bench
