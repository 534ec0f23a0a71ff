#pragma once

// The sizes and data of the transfer benchmarks, which their peers share. A transfer's bytes are counted once, as
// its link's speed is.

#include <algorithm>

#include "gpuassay/benchmark.hpp"

namespace gpuassay::bench {

inline const Axis host_memory{"memory", {"pageable", "page_locked"}};

inline Grid transfers_grid() {
  return Grid().quick({host_memory, sizes({1 << 26})}).full({host_memory, sizes({1 << 30})}).needs(arrays(2));
}

inline Grid peer_transfers_grid() {
  return Grid().full({host_memory, sizes({1 << 26, 1 << 30})}).needs(arrays(2));
}

/// The host's end of a transfer. A transfer of pageable memory waits, and one of page-locked memory does not.
struct HostSide {
  explicit HostSide(const Benchmark& benchmark) {
    if (benchmark.text("memory") == "page_locked") pinned = benchmark.context().pinned(benchmark.size());
    pageable.resize(pinned ? 0 : benchmark.size());
    bytes = pinned ? pinned->bytes() : std::span(pageable);
  }

  std::optional<PinnedMemory> pinned;
  std::vector<std::byte> pageable;
  std::span<std::byte> bytes;
};

/// Times `write(buffer, host)`.
template <class Write>
void measure_upload(const Benchmark& benchmark, Write write) {
  const HostArray host = benchmark.inputs().bytes(benchmark.size());
  const HostSide from(benchmark);
  std::copy(host.bytes().begin(), host.bytes().end(), from.bytes.begin());
  const Output to = benchmark.output(host.dtype(), host.shape());
  Work work = work_into(to, host, host.bytes().size(), [&] { write(to.buffer(), from); });
  work.synchronises = !from.pinned;
  work.traffic = Traffic::upload;
  benchmark.measure(work);
}

/// Times `read(buffer, host)`.
template <class Read>
void measure_download(const Benchmark& benchmark, Read read) {
  const HostArray host = benchmark.inputs().bytes(benchmark.size());
  const Array from = benchmark.upload(host);
  const HostSide to(benchmark);
  benchmark.measure({.bytes = host.bytes().size(),
                     .run = [&] { read(from.buffer(), to); },
                     .verify = [&] { expect_equal(to.bytes, host.bytes()); },
                     .spoil = [&] { std::fill(to.bytes.begin(), to.bytes.end(), Output::poison); },
                     .synchronises = !to.pinned,
                     .traffic = Traffic::download});
}

}  // namespace gpuassay::bench
