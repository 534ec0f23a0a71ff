#include "scan.hpp"

namespace gpuassay::bench {

GPUASSAY_BENCHMARK(scan, inclusive_sum, scan_grid()) {
  measure_sum(*this, false, [](const Array& input, const Array& out) { inclusive_scan(input, {}, {.out = out}); });
}

}  // namespace gpuassay::bench
