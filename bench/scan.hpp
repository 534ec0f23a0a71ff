#pragma once

// The sizes and data of the scan benchmark, which its peers share.

#include "gpuassay/benchmark.hpp"
#include "gpuassay/references.hpp"

namespace gpuassay::bench {

inline Grid scan_grid() {
  return Grid()
      .quick({types({"int32"}), sizes({1 << 16, 1 << 20, 1 << 24})})
      .full({types({"int32"}), sizes({1 << 28})})
      .needs(arrays(2));
}

/// Times `scan(input, output)` as an inclusive sum.
template <class Scan>
void measure_sum(const Benchmark& benchmark, bool synchronises, Scan scan) {
  // Small whole numbers of either sign keep every partial sum exact, in floats too.
  const HostArray host = benchmark.inputs().integers(benchmark.dtype(), {benchmark.size()}, -9, 9);
  const Array input = benchmark.upload(host);
  const Output out = benchmark.output(host.dtype(), host.shape());
  benchmark.measure({.bytes = 2 * host.bytes().size(),
                     .run = [&] { scan(input, out); },
                     .verify = [&] { expect_equal(out, reference::sums(host)); },
                     .synchronises = synchronises});
}

}  // namespace gpuassay::bench
