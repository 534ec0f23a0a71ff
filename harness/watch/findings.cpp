// From figures to sentences.

#include <fmt/core.h>

#include <gpuassay/byte_size.hpp>

#include "watch/report.hpp"

namespace gpuassay::watch {
namespace {

void diagnose_tests(const Execution& run, std::vector<std::string>& findings) {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t piled_peak = run.totals().peak_bytes;
  const Test* worst = nullptr;
  for (const Test& test : run.tests) {
    piled_peak = std::max(piled_peak, bytes + test.peak_bytes);
    if (test.collected_bytes.value_or(0) == 0) continue;
    ++count;
    bytes += test.collected_bytes.value_or(0);
    if (worst == nullptr || test.collected_bytes > worst->collected_bytes) worst = &test;
  }
  if (worst == nullptr) return;
  const std::uint64_t budget = run.totals().settings.budget;
  findings.push_back(fmt::format(
      "{} left {} that went away after gc.collect(), and {} left the most. Dead objects in reference cycles hold "
      "device memory until Python's collector runs, and it does not see their size. Break the cycles, or collect "
      "after each test. Here the plugin collected; without that (--no-collect) the peak can reach {}{}.",
      counted(count, "test"), format_bytes(bytes), worst->name, format_bytes(piled_peak),
      budget != 0 && piled_peak > budget ? ", which is over the budget" : ""));
}

void diagnose_driver_holdings(const Execution& run, std::vector<std::string>& findings) {
  const Totals& totals = run.totals();
  const std::uint64_t bytes = totals.driver_held_at_peak_bytes;
  if (bytes <= totals.peak_bytes / 4) return;
  std::uint64_t idle_bytes = 0;
  for (const Group& group : run.reading->live_at_peak) {
    if (is_idle(group.first.kind)) idle_bytes += group.total_bytes();
  }
  findings.push_back(fmt::format(
      "At the peak, {} was held by the driver and not by the program. {}", format_bytes(bytes),
      idle_bytes > bytes / 2
          ? "The driver takes memory for stream-ordered pools and for graphs in large blocks, and keeps it for reuse. "
            "cuMemPoolTrimTo and cuDeviceGraphMemTrim give back the blocks that are unused."
          : "Released memory stays until the commands that were queued before have run. Wait for them before "
            "allocating more, or reuse the allocation."));
}

void diagnose_recoveries(const Totals& totals, std::vector<std::string>& findings) {
  const Failure* worst = nullptr;
  for (const Failure& failure : totals.failures) {
    if (failure.freed_bytes > (worst != nullptr ? worst->freed_bytes : 0)) worst = &failure;
  }
  if (worst == nullptr) return;
  std::string finding = fmt::format(
      "When it was refused {}, the program released {} and tried again. So it held memory that it did not need: dead "
      "objects that waited for a garbage collector, or a pool's idle blocks.",
      format_bytes(worst->allocation.bytes), format_bytes(worst->freed_bytes));
  if (!worst->recovered) {
    finding += " It was too late, since an object that is refused at its first use stays unusable.";
  } else if (!totals.settings.lazy &&
             (worst->allocation.kind == Kind::buffer || worst->allocation.kind == Kind::image)) {
    finding += " A driver that allocates lazily may give it no second chance; --lazy acts as one.";
  }
  findings.push_back(std::move(finding));
}

void diagnose_last_refusal(const Execution& run, std::vector<std::string>& findings) {
  const auto& failures = run.totals().failures;
  if (run.ending.is_success() || failures.count == 0) return;
  const Failure& last = *(failures.end() - 1);
  if (last.recovered || last.cause != Cause::budget) return;
  findings.push_back(
      fmt::format("The last allocation to be refused needed a budget of {}: {} was asked for, and {} was live.",
                  exact_bytes(last.live_bytes + last.allocation.bytes), format_bytes(last.allocation.bytes),
                  format_bytes(last.live_bytes)));
}

}  // namespace

std::string_view to_string(Kind kind) {
  constexpr std::array names{"buffer",  "image",   "pipe",      "svm",        "usm",
                             "linear",  "pitched", "array",     "managed",    "stream-ordered",
                             "virtual", "graph",   "pool-idle", "graph-idle", "unspecified"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string exact_bytes(std::uint64_t bytes) {
  std::uint64_t amount = bytes;
  while (amount >= KiB && amount % KiB == 0) {
    amount /= KiB;
  }
  return amount < KiB ? format_bytes(bytes) : fmt::format("{} ({} bytes)", format_bytes(bytes), bytes);
}

std::string describe(const Failure& failure) {
  const Allocation& asked = failure.allocation;
  std::string text = asked.kind == Kind::unspecified
                         ? "a call"
                         : fmt::format("{} ({})", format_bytes(asked.bytes), to_string(asked.kind));
  text += fmt::format(" with {} live: ", format_bytes(failure.live_bytes));
  if (failure.cause == Cause::budget) text += fmt::format("over the budget of {}", format_bytes(failure.allowed_bytes));
  if (failure.cause == Cause::injected) text += "refused by --fail-allocation";
  if (failure.cause == Cause::driver) text += "the driver had no memory";
  if (failure.attempts > 1) text += fmt::format("; tried {} times", failure.attempts);
  if (failure.recovered) text += fmt::format("; granted once {} was released", format_bytes(failure.freed_bytes));
  return text;
}

std::vector<std::string> find_broken_limits(const Options& options, const Execution& run) {
  const Totals& totals = run.totals();
  std::vector<std::string> broken;
  if (options.max_peak && totals.peak_bytes > *options.max_peak) {
    broken.push_back(fmt::format("--max-peak: the peak of {} is over {}", exact_bytes(totals.peak_bytes),
                                 exact_bytes(*options.max_peak)));
  }
  if (options.no_leaks && totals.leaked_allocations > 0) {
    broken.push_back(fmt::format("--no-leaks: {} in {} was never released", exact_bytes(totals.leaked_bytes),
                                 counted(totals.leaked_allocations, "allocation")));
  }
  if (options.no_failed_allocations && totals.failed_allocations > 0) {
    broken.push_back(
        fmt::format("--no-failed-allocations: {} failed", counted(totals.failed_allocations, "allocation")));
  }
  if (run.is_measured && run.gaps.empty()) return broken;
  for (const std::string& flag : limits_of(options)) {
    if (std::ranges::any_of(broken, [&](const std::string& limit) { return limit.starts_with(flag); })) continue;
    broken.push_back(fmt::format("{}: not shown to hold, since {}", flag,
                                 run.gaps.empty() ? "nothing was measured" : run.gaps.front()));
  }
  return broken;
}

std::vector<std::string> diagnose(const Execution& run) {
  std::vector<std::string> findings;
  diagnose_tests(run, findings);
  diagnose_recoveries(run.totals(), findings);
  diagnose_last_refusal(run, findings);
  diagnose_driver_holdings(run, findings);
  return findings;
}

}  // namespace gpuassay::watch
