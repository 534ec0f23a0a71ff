// The report for a terminal.

#include <fmt/core.h>

#include <gpuassay/byte_size.hpp>

#include "support/table.hpp"
#include "support/text.hpp"
#include "watch/report.hpp"

namespace gpuassay::watch {
namespace {

using support::Row;

constexpr std::size_t most_rows = 5;
constexpr std::size_t most_tests = 10;
constexpr std::size_t longest_name = 160;

std::string one_line(std::string_view text) {
  return support::first_line(support::clean_text(text), longest_name);
}

std::string origin_of(const Allocation& allocation, const Execution& run) {
  const auto mark = run.marks.find(allocation.mark);
  std::string text = mark != run.marks.end() ? one_line(mark->second) : one_line(allocation.program.view());
  if (run.totals().devices.count > 1)
    text += " on " + one_line(run.totals().devices.items.at(allocation.device).name.view());
  return text;
}

std::string section(const std::string& title, const std::vector<Row>& rows, const std::string& rest) {
  if (rows.empty()) return {};
  return title + ":\n" + support::format_table(rows, false) + (rest.empty() ? "" : "  and " + rest + "\n");
}

// `all` is the number of allocations of which these are the first, or 0 if that is of no interest.
template <class Groups>
std::string format_groups(const std::string& title, const Groups& groups, std::uint64_t all, const Execution& run) {
  std::vector<Row> rows;
  std::uint64_t shown = 0;
  for (const Group& group : groups) {
    if (rows.size() == most_rows) break;
    const Allocation& first = group.first;
    shown += group.count;
    rows.push_back({{},
                    {fmt::format("{} x {}", group.count, exact_bytes(first.bytes))},
                    {std::string(to_string(first.kind))},
                    {fmt::format("{}#{} at {:.3f} s", group.count > 1 ? "from " : "", first.number, first.seconds)},
                    {origin_of(first, run)}});
  }
  return section(title, rows, all > shown ? counted(all - shown, "more allocation") : "");
}

std::string format_failures(const Execution& run) {
  const auto& failures = run.totals().failures;
  std::vector<Row> rows;
  std::uint64_t shown = 0;
  for (const Failure& failure : failures) {
    if (rows.size() + 1 >= most_rows && &failure != failures.end() - 1) continue;
    const Allocation& asked = failure.allocation;
    shown += failure.attempts;
    rows.push_back({{},
                    {fmt::format("#{} at {:.3f} s", asked.number, asked.seconds)},
                    {origin_of(asked, run)},
                    {describe(failure)}});
  }
  const std::uint64_t all = run.totals().failed_allocations;
  return section("Failed allocations", rows, all > shown ? fmt::format("{} more", all - shown) : "");
}

std::string format_tests(std::vector<Test> tests) {
  std::erase_if(tests, [](const Test& test) { return test.peak_bytes == 0 && test.failed_allocations == 0; });
  if (tests.empty()) return {};
  std::stable_sort(tests.begin(), tests.end(), [](const Test& left, const Test& right) {
    return std::pair(left.leftover_bytes, left.peak_bytes) > std::pair(right.leftover_bytes, right.peak_bytes);
  });
  std::vector<Row> rows{{{}, {"peak"}, {"leftover"}, {"test"}}};
  for (const Test& test : tests) {
    if (rows.size() > most_tests) break;
    const std::uint64_t collected = test.collected_bytes.value_or(0);
    const std::string part = collected == test.leftover_bytes ? "all" : format_bytes(collected);
    rows.push_back({{},
                    {format_bytes(test.peak_bytes)},
                    {format_bytes(test.leftover_bytes)},
                    {one_line(test.name)},
                    {collected > 0 ? part + " of it went away after gc.collect()" : ""}});
  }
  return section("Tests, by what they left and then by peak", rows,
                 tests.size() > most_tests ? counted(tests.size() - most_tests, "more test") : "");
}

std::string format_figures(const Execution& run) {
  const Totals& totals = run.totals();
  const std::uint64_t budget = totals.settings.budget;
  std::string text = fmt::format(
      "gpuassay watch: peak {}{}; {}, {} failed; {}\n", exact_bytes(totals.peak_bytes),
      budget != 0 ? " of " + exact_bytes(budget) : "", counted(totals.allocations, "allocation"),
      totals.failed_allocations,
      totals.leaked_allocations > 0 ? exact_bytes(totals.leaked_bytes) + " never released" : "all released");
  std::vector<Row> devices;
  for (const Device& device : totals.devices) {
    devices.push_back({{}, {format_bytes(device.peak_bytes)}, {one_line(device.name.view())}});
  }
  if (devices.size() > 1) text += section("Peak on each device", devices, "");
  return text +
         format_groups(fmt::format("Live at the peak, at {:.3f} s", totals.peak_seconds), run.reading->live_at_peak,
                       run.reading->allocations_at_peak, run) +
         format_groups("Largest allocations of the run", largest_first(totals), 0, run) +
         format_groups("Never released", totals.leaks, totals.leaked_allocations, run) + format_failures(run) +
         format_tests(run.tests);
}

}  // namespace

std::vector<Group> largest_first(const Totals& totals) {
  std::vector<Group> groups(totals.largest.begin(), totals.largest.end());
  std::stable_sort(groups.begin(), groups.end(),
                   [](const Group& left, const Group& right) { return left.first.bytes > right.first.bytes; });
  return groups;
}

std::string format_summary(const Report& report) {
  const Execution& run = report.run;
  std::string text = run.is_measured
                         ? format_figures(run)
                         : "gpuassay watch: nothing was measured: the hook never loaded for the API in use\n";
  const auto add = [&](const char* label, const std::vector<std::string>& lines) {
    for (const std::string& line : lines) {
      text += label + support::clean_text(line) + "\n";
    }
  };
  add("Finding: ", report.findings);
  add("Warning: ", run.warnings);
  if (!run.ending.is_success()) text += "The command " + run.ending.describe() + ".\n";
  add(run.is_measured ? "Failed: " : "Why: ", run.problems);
  add("Failed: ", report.broken_limits);
  if (report.minimum && report.minimum->passes_at) {
    text += "The smallest budget under which the command passed is " + exact_bytes(*report.minimum->passes_at);
    text += report.minimum->fails_at > 0 ? "; it failed under " + exact_bytes(report.minimum->fails_at) + ".\n" : ".\n";
  }
  return text;
}

}  // namespace gpuassay::watch
