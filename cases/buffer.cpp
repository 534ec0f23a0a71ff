// Buffers: slices, fills, copies and queues.

#include <limits>
#include <thread>

#include "launches.hpp"

namespace gpuassay::cases {

GPUASSAY_CASE(buffer, slice, Grid().quick({{"placement", {"device", "host"}}, {"start", {0, 1, 4, 1024}}})) {
  const auto start = static_cast<std::size_t>(number("start"));
  const HostArray host = inputs().bytes(4000);
  const HostArray part = inputs().bytes(1000);
  const Buffer whole = context().buffer(4000, text("placement") == "host" ? Placement::host : Placement::device);
  whole.write(host.bytes());
  const Buffer slice = whole.slice(start, start + 1000);
  expect_equal(slice, host.bytes().subspan(start, 1000));
  slice.write(part.bytes());
  expect_equal(whole, overwritten(host, start, part.bytes()).bytes());
}

GPUASSAY_CASE(buffer, slice_in_kernel, Grid().quick({{"placement", {"device", "host"}}, {"start", {0, 1, 4, 1024}}})) {
  const auto start = static_cast<std::size_t>(number("start"));
  const HostArray host = inputs().bytes(4000);
  const Buffer whole = context().buffer(4000, text("placement") == "host" ? Placement::host : Placement::device);
  whole.write(host.bytes());
  kernel(embedded("basic.cl"), "invert")(1024, whole.slice(start, start + 1024));
  expect_equal(whole, inverted(host, start).bytes());
}

GPUASSAY_CASE(buffer, far_slice, Grid().quick({sizes({36864000})}).needs(arrays(2))) {
  const std::size_t start = size();
  const HostArray host = inputs().bytes(size() + std::max<std::int64_t>(size() / 2, 1024));
  const Buffer whole = context().buffer(host.bytes());
  const Buffer tail = whole.slice(start);
  EXPECT_EQ(tail.nbytes(), host.bytes().size() - start);
  kernel(embedded("basic.cl"), "invert")(1024, tail);
  expect_equal(whole, inverted(host, start).bytes());
}

GPUASSAY_CASE(buffer, slice_of_slice, Grid().quick({{"start", {3, 1024}}})) {
  const auto start = static_cast<std::size_t>(number("start"));
  const HostArray host = inputs().bytes(8192);
  const Buffer whole = context().buffer(host.bytes());
  const Buffer inner = whole.slice(2048, 6144).slice(start, start + 1024);
  kernel(embedded("basic.cl"), "invert")(1024, inner);
  expect_equal(whole, inverted(host, 2048 + start).bytes());
}

GPUASSAY_CASE(buffer, slice_outlives_parent, Grid()) {
  const HostArray host = inputs().bytes(4096);
  const Buffer slice = context().buffer(host.bytes()).slice(1024, 2048);
  context().buffer(4096).fill(std::byte{0});
  expect_equal(slice, host.bytes().subspan(1024, 1024));
}

GPUASSAY_CASE(buffer, fill, Grid().quick({{"start", {0, 3, 16}}, sizes({1, 1001, 65536})}).needs(arrays(1))) {
  const auto start = static_cast<std::size_t>(number("start"));
  const HostArray host = inputs().bytes(size() + 40);
  const Buffer whole = context().buffer(host.bytes());
  whole.slice(start, start + size()).fill(std::byte{0x3C});
  expect_equal(whole, overwritten(host, start, std::vector(size(), std::byte{0x3C})).bytes());
}

GPUASSAY_CASE(buffer, copy,
              Grid().quick({{"from", {0, 5}}, {"to", {0, 3}}, sizes({1, 1001, 1048577})}).needs(arrays(2))) {
  const auto from = static_cast<std::size_t>(number("from"));
  const auto to = static_cast<std::size_t>(number("to"));
  const HostArray source = inputs().bytes(size() + 8);
  const HostArray before = inputs().bytes(size() + 8);
  const Buffer target = context().buffer(before.bytes());
  target.slice(to, to + size()).copy_from(context().buffer(source.bytes()).slice(from, from + size()));
  expect_equal(target, overwritten(before, to, source.bytes().subspan(from, size())).bytes());
}

GPUASSAY_CASE(buffer, overlapping_copy, Grid().quick({{"to", {0, 9, 10, 11, 500}}})) {
  const auto to = static_cast<std::size_t>(number("to"));
  const HostArray host = inputs().bytes(6000);
  const Buffer whole = context().buffer(host.bytes());
  whole.slice(to, to + 5000).copy_from(whole.slice(10, 5010));
  expect_equal(whole, overwritten(host, to, host.bytes().subspan(10, 5000)).bytes());
}

GPUASSAY_CASE(buffer, queues_ordered_by_event, Grid()) {
  const HostArray host = inputs().bytes(4096);
  const Queue first = context().new_queue();
  const Buffer source = context().buffer(host.bytes());
  const Buffer between = context().buffer(inputs().bytes(4096).bytes());
  const Buffer target = context().buffer(4096);
  {
    const Hold hold = first.hold();
    between.on(first).copy_from(source);
    context().queue().wait_for(first.record());
    target.copy_from(between);
    const Event copied = context().queue().record();
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    EXPECT_FALSE(copied.done());
  }
  expect_equal(target, host.bytes());
}

GPUASSAY_CASE(buffer, bad_ranges, Grid()) {
  constexpr std::size_t huge = std::numeric_limits<std::size_t>::max();
  const HostArray host = inputs().bytes(100);
  const Buffer buffer = context().buffer(host.bytes());
  std::vector<std::byte> ten(10);
  expect_error<ArgumentError>([&] { buffer.slice(0, 101); }, {"[0:101]", "100 bytes"});
  expect_error<ArgumentError>([&] { buffer.slice(60, 50); });
  expect_error<ArgumentError>([&] { buffer.slice(50, 60).slice(0, 11); });
  expect_error<ArgumentError>([&] { buffer.write(ten, 91); }, {"offset 91"});
  expect_error<ArgumentError>([&] { buffer.read(ten, huge - 5); });
  expect_error<ArgumentError>([&] { buffer.copy_from(buffer.slice(1)); }, {"99", "100"});
  expect_error<OutOfMemory>([&] { context().buffer(huge); });
  expect_equal(buffer, host.bytes());
}

GPUASSAY_CASE(buffer, other_context, Grid()) {
  const HostArray host = inputs().values(int32, {25});
  const Context other(device(), {.cache = {.enabled = false}});
  const Array foreign = other.array(host);
  const Array own = upload(host);
  const std::vector<std::string> said{"another context"};
  expect_error<ArgumentError>([&] { own.buffer().copy_from(foreign.buffer()); }, said);
  expect_error<ArgumentError>([&] { own.on(other.queue()); }, said);
  expect_error<ArgumentError>([&] { own.buffer().read_async(other.pinned(100)); }, said);
  expect_error<ArgumentError>([&] { context().queue().wait_for(other.queue().record()); }, said);
  expect_error<ArgumentError>([&] { own + foreign; }, said);
  expect_error<ArgumentError>([&] { inclusive_scan(own, {}, {.out = foreign}); }, said);
  expect_error<ArgumentError>([&] { kernel(embedded("basic.cl"), "add_to")(25, foreign, 1); }, said);
  expect_equal(own, host);
}

}  // namespace gpuassay::cases
