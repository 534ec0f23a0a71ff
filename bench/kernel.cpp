// The host's time to launch and to build.

#include <random>

#include "gpuassay/benchmark.hpp"
#include "gpuassay/scratch.hpp"
#include "gpuassay/suite.hpp"

namespace gpuassay::bench {
namespace {

/// A number on the device that kernels add to, and what it should be by now.
struct Counter {
  explicit Counter(const Context& context) : array(context.empty(Dtype::of<std::uint32_t>(), {1})) {
    array.buffer().fill(std::byte{0});
  }

  void verify() const {
    HostArray expected(array.dtype(), {1});
    expected.set(0, total);
    expect_equal(array, expected);
  }

  Array array;
  std::uint32_t total = 0;
};

}  // namespace

// A single launch is waited for, and hot ones follow each other.
GPUASSAY_BENCHMARK(kernel, launch, Grid().full({{"mode", {"single", "hot"}}})) {
  Counter counter(context());
  const Kernel count = kernel(suite::embedded("count.cl"), "count");
  const auto run = [&] {
    count(1, counter.array);
    ++counter.total;
  };
  measure({.run = run, .verify = [&] { counter.verify(); }, .synchronises = true});
}

// From source to a first result, since some drivers compile only at the launch.
GPUASSAY_BENCHMARK(program, build, Grid().full({{"cache", {"cold", "cached"}}})) {
  const ScratchFolder folder;
  const Context own(device(), {.cache = {.directory = folder.path()}});
  Counter counter(own);
  // Not from the seed: a driver's own cache would remember an earlier run.
  std::uint32_t step = std::random_device()();
  const auto run = [&] {
    if (text("cache") == "cold") ++step;
    own.program(suite::embedded("count.cl"), {.flags = {"-DSTEP=" + std::to_string(step) + "u"}})
        .kernel("count")(1, counter.array);
    own.queue().finish();
    counter.total += step;
  };
  measure({.run = run, .verify = [&] { counter.verify(); }, .synchronises = true});
}

}  // namespace gpuassay::bench
