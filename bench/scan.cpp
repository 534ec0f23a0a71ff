#include "scan.hpp"

#include <algorithm>

namespace gpuassay::bench {
namespace {

void sum_into(const Array& input, const Array& out) {
  inclusive_scan(input, {}, {.out = out});
}

}  // namespace

GPUASSAY_BENCHMARK(scan, inclusive_sum, sums_grid()) {
  measure_sum(*this, sum_into);
}

GPUASSAY_BENCHMARK(scan, repeated_sum, repeated_grid()) {
  measure_sum(*this, sum_into);
}

// The same bits in every run, which a peer may have to be asked for.
GPUASSAY_BENCHMARK(scan, same_bits_sum, same_bits_grid()) {
  measure_sum(*this, sum_into);
}

GPUASSAY_BENCHMARK(scan, segmented_sum, segmented_grid()) {
  measure_segments(*this, false, [](const Array& input, const Array& heads, const Array& out) {
    inclusive_scan(input, {}, {.out = out, .heads = heads});
  });
}

GPUASSAY_BENCHMARK(scan, shifted_sum, int32_grid()) {
  measure_sum(*this, sum_into, 1);
}

GPUASSAY_BENCHMARK(scan, reversed_sum, int32_grid()) {
  HostArray host = draw_terms(*this);
  const Array reversed = upload(host).slice({.step = -1});
  const Output out = output(dtype(), {size()});
  std::ranges::reverse(host.as<std::int32_t>());
  const HostArray expected = reference::sums(std::move(host));
  measure(work_into(out, expected, 2 * expected.bytes().size(), [&] { sum_into(reversed, out); }));
}

GPUASSAY_BENCHMARK(scan, portable_sum, int32_grid()) {
  measure_sum(*this, [](const Array& input, const Array& out) {
    inclusive_scan(input, {}, {.out = out, .path = ScanPath::portable});
  });
}

GPUASSAY_BENCHMARK(scan, inclusive_xor, int32_grid()) {
  measure_xor(*this, [](const Array& input, const Array& out) { inclusive_scan(input, {"a ^ b"}, {.out = out}); });
}

GPUASSAY_BENCHMARK(reduce, sum, int32_grid()) {
  measure_total(*this, [](const Array& input) { return reduce(input); });
}

}  // namespace gpuassay::bench
