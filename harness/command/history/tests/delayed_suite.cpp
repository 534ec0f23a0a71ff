// Real work on a device, with a planted delay.

#include "gpuassay/benchmark.hpp"
#include "gpuassay/references.hpp"
#include "planted_delay.hpp"

namespace gpuassay {
namespace {

std::function<void()> delayed(const Queue& queue, const std::function<void()>& work) {
  return with_planted_delay([=] {
    work();
    queue.finish();
  });
}

Grid grid() {
  return Grid().quick({types({"int32"}), sizes({1 << 18, 1 << 20, 1 << 22})}).needs(arrays(2));
}

}  // namespace

GPUASSAY_BENCHMARK(scan, delayed_sum, grid()) {
  const HostArray host = inputs().integers(dtype(), {size()}, -9, 9);
  const Array input = upload(host);
  const Output out = output(host.dtype(), host.shape());
  measure({.bytes = 2 * host.bytes().size(),
           .run = delayed(context().queue(), [&] { inclusive_scan(input, {}, {.out = out}); }),
           .verify = [&] { expect_equal(out, reference::sums(host)); },
           .synchronises = true});
}

GPUASSAY_BENCHMARK(memory, delayed_copy, grid()) {
  const HostArray host = inputs().integers(dtype(), {size()}, -9, 9);
  const Array from = upload(host);
  const Output to = output(host.dtype(), host.shape());
  measure({.bytes = 2 * host.bytes().size(),
           .run = delayed(context().queue(), [&] { to.assign(from); }),
           .verify = [&] { expect_equal(to, host); },
           .synchronises = true});
}

}  // namespace gpuassay
