#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <random>

#include "ledger/ledger.hpp"
#include "watch/mappings.hpp"
#include "watch/minimum.hpp"

namespace gpuassay::watch {
namespace {

Ticket allocate(Ledger& ledger, std::uint64_t bytes) {
  const Ticket ticket =
      ledger.request(ledger.device("one", "one", 0), 0, Kind::buffer, bytes, false).value_or(Ticket{});
  ledger.grant(ticket, bytes);
  return ticket;
}

std::uint64_t bytes_in_use(const Ledger& ledger) {
  struct stat status {};
  EXPECT_EQ(stat(ledger.address().c_str(), &status), 0);
  return status.st_blocks * 512;
}

TEST(Ledger, AgreesWithAModelOnWhatWasLiveAtThePeak) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    Ledger ledger(Settings{});
    std::mt19937 random(seed);
    std::vector<std::pair<Ticket, std::uint64_t>> held;
    std::map<std::uint64_t, std::uint64_t> at_peak;
    std::uint64_t live = 0;
    std::uint64_t peak = 0;
    for (int step = 0; step < 2000; ++step) {
      if (held.empty() || random() % 2 == 0) {
        const std::uint64_t bytes = 1 + random() % 50;
        held.emplace_back(allocate(ledger, bytes), bytes);
        live += bytes;
      } else {
        std::swap(held[random() % held.size()], held.back());
        ledger.release(held.back().first);
        live -= held.back().second;
        held.pop_back();
      }
      if (live <= peak) continue;
      peak = live;
      at_peak.clear();
      for (const auto& [ticket, bytes] : held) {
        ++at_peak[bytes];
      }
    }
    const Reading reading = ledger.read();
    std::map<std::uint64_t, std::uint64_t> found;
    for (const Group& group : reading.live_at_peak) {
      found[group.first.bytes] = group.count;
    }
    EXPECT_EQ(found, at_peak) << "seed " << seed;
    EXPECT_EQ(reading.totals.peak_bytes, peak);
    EXPECT_EQ(reading.totals.leaked_bytes, live);
  }
}

TEST(Ledger, DoesNotGrowWithTheAllocationsMade) {
  Ledger ledger(Settings{.budget = 2'000'000});
  for (std::uint64_t bytes = 1; bytes <= 1'000'000; ++bytes) {
    ledger.release(allocate(ledger, bytes));
    if (bytes % 10 == 0) allocate(ledger, 2'000'000 + bytes);
  }
  const Reading reading = ledger.read();
  EXPECT_EQ(reading.totals.allocations, 1'000'000U);
  EXPECT_EQ(reading.totals.failed_allocations, 100'000U);
  EXPECT_EQ((reading.totals.failures.end() - 1)->allocation.bytes, 3'000'000U);
  // The bound is the fixed tables, or the few huge pages that they fall in; a record for each would take 80 MB.
  EXPECT_LT(bytes_in_use(ledger), 8U << 20);
}

TEST(Ledger, IsWholeAfterProcessesAreKilledInTheMiddleOfAChange) {
  Ledger ledger(Settings{.budget = 1000});
  allocate(ledger, 100);
  for (int round = 0; round < 50; ++round) {
    const std::uint64_t before = ledger.read().totals.allocations;
    const pid_t child = fork();
    if (child == 0) {
      ledger.forget_parent();
      for (;;) {
        ledger.release(allocate(ledger, 900));
      }
    }
    while (ledger.figures(0).allocations < before + 10) {
      usleep(100);
    }
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    ASSERT_EQ(ledger.figures(0).live_bytes, 100U);
    ASSERT_EQ(ledger.room(0, 0, {5000, 5000}).free_bytes, 900U);
  }
  EXPECT_EQ(ledger.read().totals.peak_bytes, 1000U);
  EXPECT_EQ(ledger.read().totals.failed_allocations, 0U);
}

TEST(Ledger, TakesOnlyARequestOfTheSameTestForARetry) {
  for (const bool is_same_test : {true, false}) {
    Ledger ledger(Settings{.budget = 100});
    const Ticket held = allocate(ledger, 60);
    allocate(ledger, 60);
    ledger.release(held);
    if (!is_same_test) ledger.mark(0);
    allocate(ledger, 60);
    EXPECT_EQ(ledger.read().totals.failures.items[0].recovered, is_same_test);
  }
}

TEST(Ledger, CountsWhatOnlyTheDriverHoldsAsLiveButNotAsLeftOver) {
  Ledger ledger(Settings{.budget = 100});
  ledger.leave_to_driver(allocate(ledger, 60));
  allocate(ledger, 10);
  ledger.count_idle(0, 0, Kind::pool_idle, 500);
  EXPECT_EQ(ledger.figures(0).live_bytes, 100U);
  EXPECT_EQ(ledger.figures(0).leftover_bytes, 10U);
  const Reading reading = ledger.read();
  EXPECT_EQ(reading.totals.driver_held_at_peak_bytes, 90U);
  EXPECT_EQ(reading.totals.leaked_bytes, 10U);
  EXPECT_EQ(reading.totals.requests, 2U);
}

TEST(Mappings, TellCudaFromNvidiasOpenClAndOurLedgerFromAnother) {
  const Hooks hooks{"/lib/opencl-hook.so", "/lib/cuda-hook.so"};
  const std::string cuda =
      "1-2 rw-s 0 00:05 9 /dev/nvidia-uvm\n2-3 r-xp 0 08:01 10 /lib/libcuda.so.580\n"
      "3-4 r-xp 0 08:01 11 /lib/cuda-hook.so\n4-5 rw-s 0 00:01 77 /memfd:gpuassay (deleted)\n";
  const std::string stack = "8-9 rw-p 0 00:00 0 [stack]\n";
  const auto use = [&](const std::string& maps, ino_t ledger) {
    return parse_mappings(maps, hooks, ledger).value_or(Mappings{}).uses[1];
  };
  EXPECT_TRUE(use(cuda + stack, 77).is_started);
  EXPECT_TRUE(use(cuda + stack, 77).is_hooked);
  EXPECT_FALSE(use(cuda + stack, 7).is_hooked);
  EXPECT_FALSE(use(cuda + "5-6 r-xp 0 08:01 12 /lib/libnvidia-opencl.so.580\n" + stack, 77).is_started);
  EXPECT_FALSE(parse_mappings(cuda, hooks, 77).has_value());
}

TEST(Ledger, RefusesAFileThatIsNoLedger) {
  const support::MemoryFile other = support::MemoryFile::create();
  EXPECT_THROW(Ledger{other.address()}, std::runtime_error);
}

TEST(Timeline, KeepsABriefSpikeInItsPlaceHoweverLongTheRun) {
  Timeline timeline{};
  timeline.record(0.01, 5);
  timeline.record(3600, 900);
  timeline.record(3600.0001, 7);
  timeline.record(86400, 7);
  const auto span_at = [&](double seconds) {
    return timeline.spans.items.at(static_cast<std::size_t>(seconds / timeline.span_seconds()));
  };
  EXPECT_GE(timeline.spans.count, 1024U);
  EXPECT_EQ(span_at(1800).highest_bytes, 5U);
  EXPECT_EQ(span_at(3600).highest_bytes, 900U);
  EXPECT_EQ(span_at(3600).last_bytes, 7U);
  EXPECT_EQ(span_at(4000).highest_bytes, 7U);
}

TEST(Minimum, IsWithinOnePercentOfAnyNeed) {
  for (const std::uint64_t need : {1ULL, 999ULL, 123'456'789ULL, 1ULL << 30, 5ULL << 30}) {
    Minimum minimum;
    int trials = 0;
    const auto fills_its_budget = [&](std::uint64_t budget) {
      ++trials;
      return budget >= need ? std::optional(budget) : std::nullopt;
    };
    find_minimum(1 << 30, 8ULL << 30, fills_its_budget, minimum);
    EXPECT_GE(minimum.passes_at, need);
    EXPECT_LE(minimum.passes_at, need + need / 99);
    EXPECT_LT(minimum.fails_at, need);
    EXPECT_LE(trials, 32);
  }
}

}  // namespace
}  // namespace gpuassay::watch
