// The planted work as a suite.

#include "gpuassay/benchmark.hpp"
#include "gpuassay/suite.hpp"
#include "planted_work.hpp"

namespace gpuassay {
namespace {

Grid grid() {
  const Axis kernels{"kernel", {planted::kernels.begin(), planted::kernels.end()}};
  const Axis powers{"power", {planted::powers.begin(), planted::powers.end()}};
  return Grid().quick({kernels, powers}).needs(4 * MiB);
}

}  // namespace

GPUASSAY_BENCHMARK(planted, work, grid()) {
  const HostArray host = inputs().values(Dtype::of<std::uint32_t>(), {1 << number("power")});
  const Array in = upload(host);
  const Output out = output(host.dtype(), host.shape());
  const HostArray expected = planted::expected(text("kernel"), host);
  const auto launch = planted::prepare(info(), kernel(suite::embedded("planted_work.cl"), text("kernel")),
                                       text("kernel") + "/" + text("power"), out, in);
  measure(work_into(out, expected, 2 * host.bytes().size(), launch));
}

}  // namespace gpuassay
