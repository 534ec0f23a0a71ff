// A user's benchmarks with mistakes: timed runs that do nothing, wait without saying so, crash at exit or go unchecked.

#include <benchmark/benchmark.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "gpuassay/benchmark.hpp"

namespace gpuassay {
namespace {

void plain_loop(benchmark::State& state) {
  for (auto iteration : state) {
    benchmark::DoNotOptimize(iteration);
  }
}

[[maybe_unused]] const auto* const plain =
    std::getenv("GPUASSAY_TEST_PLAIN") != nullptr ? benchmark::RegisterBenchmark("plain_loop", plain_loop) : nullptr;

}  // namespace

GPUASSAY_BENCHMARK(lazy, first_run_only, Grid().quick({types({"int32"}), sizes({1000})})) {
  const HostArray host = inputs().values(dtype(), {size()});
  const Output out = output(dtype(), {size()});
  bool done = false;
  measure(work_into(out, host, host.bytes().size(), [&] {
    if (!std::exchange(done, true)) out.set(host);
  }));
}

GPUASSAY_BENCHMARK(lazy, first_process_only, Grid().quick({types({"int32"}), sizes({1000})})) {
  const char* mark = std::getenv("GPUASSAY_TEST_MARK");
  const bool is_first = mark != nullptr && std::filesystem::create_directory(mark);
  const HostArray host = inputs().values(dtype(), {size()});
  const Output out = output(dtype(), {size()});
  measure(work_into(out, host, host.bytes().size(), [&] {
    if (is_first) out.set(host);
  }));
}

GPUASSAY_BENCHMARK(exits, in_later_round, Grid().quick({types({"int32"}), sizes({1000})})) {
  const char* mark = std::getenv("GPUASSAY_TEST_MARK");
  if (mark != nullptr && !std::filesystem::create_directory(mark)) std::atexit([] { std::abort(); });
  const HostArray host = inputs().values(dtype(), {size()});
  const Output out = output(dtype(), {size()});
  measure(work_into(out, host, host.bytes().size(), [&] { out.set(host); }));
}

GPUASSAY_BENCHMARK(idle, nothing, Grid()) {}

GPUASSAY_BENCHMARK(idle, no_verify, Grid()) {
  const Array items = context().empty(Dtype::of<int>(), {4});
  measure({.run = [&] { items.fill(1); }, .verify = {}});
}

GPUASSAY_BENCHMARK(idle, empty_verify, Grid()) {
  const HostArray host(Dtype::of<int>(), {4});
  const Array items = upload(host);
  expect_equal(items, host);
  measure({.run = [&] { items.fill(1); }, .verify = [] {}, .synchronises = true});
}

GPUASSAY_BENCHMARK(sound, says_so, Grid()) {
  forgo_checks();
}

}  // namespace gpuassay
