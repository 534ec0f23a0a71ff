// Real work on a device, which GPUASSAY_TEST_DELAY lengthens by a share of its own time, such as 0.3.

#include <chrono>
#include <cstdlib>

#include "gpuassay/benchmark.hpp"
#include "gpuassay/references.hpp"

namespace gpuassay {
namespace {

using Clock = std::chrono::steady_clock;

std::function<void()> delayed(const Queue& queue, const std::function<void()>& work) {
  const char* setting = std::getenv("GPUASSAY_TEST_DELAY");
  const double share = setting != nullptr ? std::strtod(setting, nullptr) : 0;
  return [=] {
    const auto start = Clock::now();
    work();
    queue.finish();
    const auto end = start + (Clock::now() - start) * (1 + share);
    while (Clock::now() < end) {
    }
  };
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
