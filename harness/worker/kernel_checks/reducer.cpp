#include "kernel_checks/reducer.hpp"

#include <fmt/core.h>

#include "kernel_checks/reproducer.hpp"

namespace gpuassay::kernel_checks {
namespace {

constexpr const char* no_result = "the driver refuses this valid program, crashes or hangs; it must build and run it";

// The `count` work-items, from a multiple of that on, that give this word of the output.
Workload slice(const Workload& whole, std::size_t index, std::size_t count) {
  const auto items = static_cast<std::size_t>(whole.global[0]);
  if (!whole.is_elementwise || items % count != 0 || index >= whole.out_words) return whole;
  const std::size_t in_words = whole.in.size() / items * count;
  const std::size_t out_words = whole.out_words / items * count;
  const std::size_t place = index / out_words;
  const auto in = std::span(whole.in).subspan(place * in_words, in_words);
  Workload part{.in = {in.begin(), in.end()},
                .out_words = out_words,
                .global = {static_cast<std::int64_t>(count)},
                .subject = whole.subject};
  for (const Expected& expected : whole.expected) {
    if (expected.index / out_words == place) part.expected.emplace_back(expected).index %= out_words;
  }
  return part;
}

}  // namespace

void Reducer::describe(const Source& source, const Check& check, const Workload& shown, const std::string& seen,
                       const std::vector<std::string>& evidence) const {
  const DeviceInfo& device = target.device;
  std::vector<std::string> remarks{fmt::format("{}, as gpuassay {} found it", name, GPUASSAY_VERSION), "Rule: " + rule,
                                   fmt::format("Device: {}, driver {} {}, compiler {}", device.name, device.driver_name,
                                               device.driver_version, device.compiler_version),
                                   "Seen: " + seen};
  if (!evidence.empty()) remarks.push_back("Also: " + evidence.front());
  tell({write_reproducer(target, source, check, shown, remarks), source.text, evidence});
}

void Reducer::describe_unfinished(const Check& check, const Workload& workload) const {
  describe(write_source({&check}, target), check, workload, no_result);
}

void Reducer::try_one(const std::vector<const Check*>& checks, std::size_t which, const Workload& workload) const {
  const Check& check = *checks[which];
  Source source = write_source(checks, target);
  source.entries = {source.entries[which]};
  const auto run = [&](const raw::Object& program, const Workload& tried) {
    Misses misses = execute(driver, program, source.entries.front(), check, tried);
    if (!request.focus.empty()) misses.keep_only(request.focus, tried);
    return misses;
  };
  describe(source, check, slice(workload, 0, 1), no_result);
  const raw::Object program = driver.compile(source.text, source.options);
  // A crash in a launch may need any of the inputs, though a record has room for only so many.
  describe(source, check, slice(workload, 0, 2048), no_result);
  Misses misses = run(program, workload);
  if (misses.message.empty()) return;
  if (request.replays) throw Mismatch(misses.message);

  // A compiler that makes vectors of work-items may get one right when it is alone.
  Workload smallest = workload;
  for (const std::size_t count : {1, 16, 256}) {
    if (!workload.is_elementwise || misses.wrong.empty()) break;
    const Workload part = slice(workload, misses.wrong.front().index, count);
    Misses fewer = run(program, part);
    if (fewer.message.empty()) continue;
    smallest = part;
    misses = std::move(fewer);
    break;
  }
  Workload shown = smallest;
  shown.expected = misses.wrong;
  describe(source, check, shown, misses.message);

  const bool is_right =
      run(driver.compile(source.text, source.options + " " + target.unoptimised), smallest).message.empty();
  describe(source, check, shown, misses.message,
           {fmt::format("without optimisation ({}) it is {}", target.unoptimised, is_right ? "right" : "wrong too")});
  throw Mismatch(misses.message);
}

}  // namespace gpuassay::kernel_checks
