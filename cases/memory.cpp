// Memory: round trips, the ledger and the pool.

#include <future>
#include <thread>

#include "vocabulary.hpp"

namespace gpuassay::cases {

GPUASSAY_CASE(
    memory, round_trip,
    Grid().quick({sizes({0, 1, 7, 1000, 4097, 1048577, 33554433})}).full({sizes({536870913})}).needs(arrays(1))) {
  const HostArray host = inputs().bytes(size());
  expect_equal(context().buffer(host.bytes()), host.bytes());
}

GPUASSAY_CASE(memory, typed_round_trip, Grid().quick({types(number_types)})) {
  const HostArray host = inputs().values(dtype(), {5, 7, 3});
  expect_equal(upload(host), host);
}

GPUASSAY_CASE(memory, offsets, Grid().quick({{"offset", {1, 4, 4099}}, sizes({1, 1001, 65536})}).needs(arrays(1))) {
  const auto offset = static_cast<std::size_t>(number("offset"));
  const HostArray before = inputs().bytes(size() + number("offset") + 5);
  const HostArray part = inputs().bytes(size());
  const Buffer buffer = context().buffer(before.bytes());
  buffer.write(part.bytes(), offset);
  expect_equal(buffer, overwritten(before, offset, part.bytes()).bytes());

  HostArray read_back(uint8, {size()});
  buffer.read(read_back.bytes(), offset);
  expect_equal(read_back, part);
}

GPUASSAY_CASE(memory, page_locked, Grid().quick({sizes({1, 1001, 4194305})}).needs(arrays(1))) {
  const HostArray host = inputs().bytes(size());
  const Buffer buffer = context().buffer(size());
  {
    // The last owner goes while the copy may still be in flight.
    const PinnedMemory from = context().pinned(size());
    std::copy(host.bytes().begin(), host.bytes().end(), from.bytes().begin());
    buffer.write_async(from);
  }
  const PinnedMemory to = context().pinned(size() + 3).slice(3, size() + 3);
  buffer.read_async(to);
  context().queue().record().wait();
  expect_equal(to.bytes(), host.bytes());
}

GPUASSAY_CASE(memory, freed_with_last_owner, Grid()) {
  std::optional<Array> view = context().empty(int32, {1000}).slice({10, 20});
  EXPECT_EQ(context().memory().live_bytes, 4000);
  view.reset();
  EXPECT_EQ(context().memory().live_bytes, 0);
  EXPECT_EQ(context().memory().peak_bytes, 4000);
}

GPUASSAY_CASE(memory, over_budget, Grid().needs(4 * MiB)) {
  const Array holder = context().empty(uint8, {3 * MiB});
  const auto error =
      expect_error<OutOfMemory>([&] { context().buffer(2 * MiB); }, {"2 MiB", "4 MiB allowed", "array of 3 MiB"});
  EXPECT_EQ(error.figures().asked_bytes, 2 * MiB);
  EXPECT_EQ(error.figures().live_bytes, 3 * MiB);
  EXPECT_EQ(context().buffer(MiB).nbytes(), MiB);
}

// Blocks of n bytes and of other sizes, each time as many as the budget holds.
GPUASSAY_CASE(memory, idle_blocks_give_way, Grid().quick({sizes({16777216})}).needs(arrays(4))) {
  const std::size_t budget = 4 * size();
  context().set_memory_budget(budget);
  for (const std::size_t sixteenths : {16, 16, 15, 17, 31, 64, 1, 63}) {
    const std::size_t bytes = std::max<std::size_t>(size() * sixteenths / 16, 1);
    std::vector<Buffer> blocks;
    while ((blocks.size() + 1) * bytes <= budget) {
      blocks.push_back(context().buffer(bytes));
    }
    const MemoryUse use = context().memory();
    EXPECT_EQ(use.live_bytes, blocks.size() * bytes);
    EXPECT_LE(use.live_bytes + use.pooled_bytes, budget);
  }
}

GPUASSAY_CASE(memory, not_reused_under_queued_work, Grid()) {
  const HostArray host = inputs().bytes(4096);
  const Queue slow = context().new_queue();
  const Buffer copy = context().buffer(host.bytes().size()).on(slow);
  std::optional<Buffer> source = context().buffer(host.bytes());
  {
    const Hold hold = slow.hold();
    copy.copy_from(*source);
    source.reset();
    // The pool hands the source's memory to this new owner, whose fill must wait for the copy.
    context().buffer(host.bytes().size()).fill(std::byte{0});
    context().queue().record();
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
  }
  expect_equal(copy, host.bytes());
}

GPUASSAY_CASE(memory, many_threads, Grid()) {
  std::vector<std::future<void>> threads;
  for (int thread = 0; thread < 4; ++thread) {
    const Queue queue = thread % 2 == 0 ? context().queue() : context().new_queue();
    threads.push_back(std::async(std::launch::async, [queue, host = inputs().values(int32, {1000})] {
      for (int round = 0; round < 10; ++round) {
        expect_equal(inclusive_scan(queue.context().array(host).on(queue)), reference::sums(host));
      }
    }));
  }
  for (std::future<void>& thread : threads) {
    thread.get();
  }
}

}  // namespace gpuassay::cases
