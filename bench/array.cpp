#include "gpuassay/benchmark.hpp"

namespace gpuassay::bench {

// Whole numbers make each step exact, however the compiler orders or fuses them.
GPUASSAY_BENCHMARK(array, fused, Grid().full({types({"float32"}), sizes({1 << 24, 1 << 28})}).needs(arrays(3))) {
  HostArray host = inputs().integers(dtype(), {size()}, -1000, 1000);
  const HostArray host_b = inputs().integers(dtype(), {size()}, 1, 1000);
  const Array a = upload(host);
  const Array b = upload(host_b);
  const Output out = output(dtype(), {size()});
  const auto second = host_b.as<float>();
  for (std::size_t index = 0; float& item : host.as<float>()) {
    item = item - 3 * second[index++] + (-item);
  }
  measure(work_into(out, host, 3 * host.bytes().size(), [&] {
    elementwise("a - 3 * b + (-a)", {{"a", a}, {"b", b}}, {.out = out});
  }));
}

// What one small operation costs the host.
GPUASSAY_BENCHMARK(array, add, Grid().full({hot(), types({"float32"}), sizes({1024})}).needs(arrays(4))) {
  HostArray host = inputs().values(dtype(), {size()});
  const Array x = upload(host);
  for (float& item : host.as<float>()) {
    item += item;
  }
  Array sum = x;
  measure({.run = [&] { sum = x + x; }, .verify = [&] { expect_equal(sum, host); }, .synchronises = true});
}

}  // namespace gpuassay::bench
