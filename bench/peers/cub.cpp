// The same work by CUB, on the same stream, with its scratch allocated beforehand as its documentation shows.

#include "peers/cub_calls.hpp"
#include "scan.hpp"

namespace gpuassay::bench {
namespace {

std::uintptr_t address_of(const Array& array) {
  return array.buffer().native_handle() + array.buffer().offset() + array.offset();
}

}  // namespace

GPUASSAY_BENCHMARK(scan, inclusive_sum, scan_grid().only_on("cuda").by_peer("cub")) {
  cub_calls::Call call{.device = static_cast<int>(device().native_handle()),
                       .stream = context().queue().native_handle(),
                       .count = size()};
  cub_calls::inclusive_sum_int32(call);
  const Buffer scratch = context().buffer(call.scratch_bytes);
  call.scratch = scratch.native_handle();
  measure_sum(*this, false, [&](const Array& input, const Array& out) {
    call.input = address_of(input);
    call.output = address_of(out);
    cub_calls::inclusive_sum_int32(call);
  });
}

}  // namespace gpuassay::bench
