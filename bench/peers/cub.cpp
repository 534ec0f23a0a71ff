// The same work by CUB, on the same stream, with its scratch allocated beforehand as its documentation shows.

#include <limits>

#include "peers/cub_calls.hpp"
#include "peers/cuda_context.hpp"
#include "scan.hpp"

namespace gpuassay::bench {
namespace {

Grid by_cub(Grid grid) {
  return grid.only_on("cuda").by_peer("cub");
}

// Gives a function of an input, an output, and the keys if there are any.
auto prepare(const Benchmark& benchmark, cub_calls::Algorithm algorithm) {
  benchmark.require(benchmark.size() <= std::numeric_limits<int>::max(), "a count that fits 32 bits, for this peer");
  cub_calls::Call call{.device = static_cast<int>(benchmark.device().native_handle()),
                       .stream = benchmark.context().queue().native_handle(),
                       .count = static_cast<int>(benchmark.size())};
  algorithm(call);
  return [call, algorithm, scratch = benchmark.context().buffer(call.scratch_bytes)](
             const Array& input, const Array& out, std::uintptr_t keys = 0) mutable {
    call.keys = keys;
    call.scratch = scratch.native_handle();
    call.input = address_of(input);
    call.output = address_of(out);
    algorithm(call);
  };
}

}  // namespace

GPUASSAY_BENCHMARK(scan, inclusive_sum, by_cub(sums_grid())) {
  measure_sum(*this, prepare(*this, cub_calls::inclusive_sum(text("type"))));
}

GPUASSAY_BENCHMARK(scan, repeated_sum, by_cub(repeated_grid())) {
  measure_sum(*this, prepare(*this, cub_calls::inclusive_sum(text("type"))));
}

GPUASSAY_BENCHMARK(scan, same_bits_sum, by_cub(same_bits_grid())) {
  require(cub_calls::same_bits_sum_float32() != nullptr, "a build with CUB 3.5 or later");
  measure_sum(*this, prepare(*this, cub_calls::same_bits_sum_float32()));
}

GPUASSAY_BENCHMARK(scan, segmented_sum, by_cub(segmented_grid())) {
  auto sum = prepare(*this, cub_calls::sum_by_key_int32);
  measure_segments(*this, true,
                   [&](const Array& input, const Array& keys, const Array& out) { sum(input, out, address_of(keys)); });
}

GPUASSAY_BENCHMARK(scan, shifted_sum, by_cub(int32_grid())) {
  measure_sum(*this, prepare(*this, cub_calls::inclusive_sum(text("type"))), 1);
}

GPUASSAY_BENCHMARK(scan, inclusive_xor, by_cub(int32_grid())) {
  measure_xor(*this, prepare(*this, cub_calls::inclusive_xor_int32));
}

GPUASSAY_BENCHMARK(reduce, sum, by_cub(int32_grid())) {
  auto sum = prepare(*this, cub_calls::sum_int32);
  measure_total(*this, [&](const Array& input) {
    Array total = context().empty(dtype(), {});
    sum(input, total);
    return total;
  });
}

}  // namespace gpuassay::bench
