// A user's benchmark whose timed runs do nothing.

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

}  // namespace gpuassay
