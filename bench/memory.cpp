// Copies and fills on the device, transfers to and from it, and allocation.

#include "transfers.hpp"

namespace gpuassay::bench {

GPUASSAY_BENCHMARK(memory, copy, Grid().quick({sizes({1 << 26})}).full({sizes({1 << 30})}).needs(arrays(2))) {
  const HostArray host = inputs().bytes(size());
  const Array from = upload(host);
  const Output to = output(host.dtype(), host.shape());
  Work work = work_into(to, host, 2 * host.bytes().size(), [&] { to.assign(from); });
  work.traffic = Traffic::copy;
  measure(work);
}

GPUASSAY_BENCHMARK(memory, fill, Grid().full({sizes({1 << 26, 1 << 30})}).needs(arrays(2))) {
  constexpr std::byte value{7};
  HostArray expected(Dtype::of<std::uint8_t>(), {size()});
  std::fill(expected.bytes().begin(), expected.bytes().end(), value);
  const Output out = output(expected.dtype(), expected.shape());
  Work work = work_into(out, expected, expected.bytes().size(), [&] { out.buffer().fill(value); });
  work.traffic = Traffic::write;
  measure(work);
}

GPUASSAY_BENCHMARK(memory, upload, transfers_grid()) {
  measure_upload(*this, [](const Buffer& to, const HostSide& from) {
    from.pinned ? to.write_async(*from.pinned) : to.write(from.bytes);
  });
}

GPUASSAY_BENCHMARK(memory, download, transfers_grid()) {
  measure_download(*this, [](const Buffer& from, const HostSide& to) {
    to.pinned ? from.read_async(*to.pinned) : from.read(to.bytes);
  });
}

// One allocation and its release, to the pool or to the driver.
GPUASSAY_BENCHMARK(memory, allocate,
                   Grid().full({{"from", {"pool", "driver"}}, hot(), sizes({1 << 24})}).needs(arrays(2))) {
  const HostArray host = inputs().bytes(size());
  const bool from_driver = text("from") == "driver";
  std::optional<Buffer> last;
  const auto run = [&] {
    last.reset();
    if (from_driver) context().trim();
    last = context().buffer(host.bytes().size());
  };
  const auto verify = [&] {
    last.value().write(host.bytes());
    expect_equal(last.value(), host.bytes());
  };
  measure({.run = run, .verify = verify, .synchronises = true});
}

// What a new array with a copy of a little host data costs the host.
GPUASSAY_BENCHMARK(memory, small_copy, Grid().full({hot(), sizes({4096})}).needs(arrays(3))) {
  const HostArray host = inputs().bytes(size());
  Array array = context().empty(host.dtype(), host.shape());
  measure({.run = [&] { array = upload(host); }, .verify = [&] { expect_equal(array, host); }, .synchronises = true});
}

}  // namespace gpuassay::bench
