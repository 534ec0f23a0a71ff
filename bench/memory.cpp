// Copies on the device, and transfers to and from it.

#include "gpuassay/benchmark.hpp"

namespace gpuassay::bench {
namespace {

Grid transfers_grid() {
  const Axis memory{"memory", {"pageable", "page_locked"}};
  return Grid().quick({memory, sizes({1 << 26})}).full({memory, sizes({1 << 30})}).needs(arrays(2));
}

}  // namespace

GPUASSAY_BENCHMARK(memory, copy, Grid().quick({sizes({1 << 26})}).full({sizes({1 << 30})}).needs(arrays(2))) {
  const HostArray host = inputs().bytes(size());
  const Array from = upload(host);
  const Output to = output(host.dtype(), host.shape());
  measure({2 * host.bytes().size(), [&] { to.assign(from); }, [&] { expect_equal(to, host); }});
}

// A transfer's bytes are counted once, as its link's speed is.
GPUASSAY_BENCHMARK(memory, upload, transfers_grid()) {
  const HostArray host = inputs().bytes(size());
  const Output to = output(host.dtype(), host.shape());
  const auto verify = [&] { expect_equal(to, host); };
  if (text("memory") == "pageable") {
    measure({host.bytes().size(), [&] { to.set(host); }, verify, true});
    return;
  }
  const PinnedMemory from = context().pinned(size());
  std::copy(host.bytes().begin(), host.bytes().end(), from.bytes().begin());
  measure({host.bytes().size(), [&] { to.buffer().write_async(from); }, verify});
}

GPUASSAY_BENCHMARK(memory, download, transfers_grid()) {
  const HostArray host = inputs().bytes(size());
  const Array from = upload(host);
  if (text("memory") == "pageable") {
    HostArray to(host.dtype(), host.shape());
    measure({host.bytes().size(), [&] { from.read(to.bytes()); }, [&] { expect_equal(to, host); }, true});
    return;
  }
  const PinnedMemory to = context().pinned(size());
  std::fill(to.bytes().begin(), to.bytes().end(), Output::poison);
  measure(
      {host.bytes().size(), [&] { from.buffer().read_async(to); }, [&] { expect_equal(to.bytes(), host.bytes()); }});
}

}  // namespace gpuassay::bench
