// One context, and one cache folder, used by several threads. The thread sanitizer's preset runs these.

#include <future>

#include "test_device.hpp"

namespace gpuassay {
namespace {

using Threads = OnDevice;

template <class Work>
void in_parallel(Work work) {
  std::array<std::future<void>, 4> threads;
  for (std::size_t index = 0; index < threads.size(); ++index) {
    threads[index] = std::async(std::launch::async, work, static_cast<int>(index));
  }
  for (std::future<void>& thread : threads) {
    thread.get();
  }
}

TEST_F(Threads, ShareAContextAKernelAndAnInput) {
  const Context context = plain_context();
  const Kernel add = context.program(embedded("workload.cl")).kernel("add");
  const Array ones = context.array(std::vector(64, 1));
  in_parallel([&](int index) {
    const Queue queue = index % 2 == 0 ? context.queue() : context.new_queue();
    for (int round = 0; round < 50; ++round) {
      const Array sums = inclusive_scan(ones.on(queue));
      add.on(queue)({64, 16}, sums, index, LocalMemory{64});
      EXPECT_EQ((sums + ones).get<int>().back(), 65 + index);
      if (round % 10 == index) context.trim();
    }
  });
  EXPECT_EQ(context.memory().live_bytes, 256);
}

TEST_F(Threads, NeverTakeTheLedgerPastItsBudget) {
  const Context context(device(), {.memory_budget = 10000, .cache = {.enabled = false}});
  in_parallel([&](int index) {
    for (int round = 0; round < 200; ++round) {
      message_of<OutOfMemory>([&] { context.buffer(4000 + index).fill(std::byte{1}); });
      const MemoryUse use = context.memory();
      EXPECT_LE(use.live_bytes + use.pooled_bytes, 10000);
    }
  });
  EXPECT_EQ(context.memory().live_bytes, 0);
}

TEST_F(Threads, WriteOneCacheEntryTogether) {
  in_parallel([&](int) { EXPECT_EQ(cached_context().program(embedded("workload.cl")).kernel_names().size(), 2); });
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
  EXPECT_TRUE(cached_context().program(embedded("workload.cl")).from_cache());
}

}  // namespace
}  // namespace gpuassay
