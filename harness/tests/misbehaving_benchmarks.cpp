// A user's benchmarks with mistakes: timed runs that do nothing, that wait without saying so, or that crash at exit.

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "gpuassay/benchmark.hpp"

namespace gpuassay {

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

}  // namespace gpuassay
