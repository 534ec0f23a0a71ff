#include "watch/watch.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "watch/report.hpp"
#include "web/page.hpp"

namespace gpuassay::watch {
namespace {

namespace fs = std::filesystem;

struct Interrupted {};

// None beside a device or pipe, such as /dev/stdout.
std::optional<fs::path> page_beside(const fs::path& report) {
  std::error_code error;
  if (report.string().starts_with("/dev/fd/") || report.parent_path() == "/dev" || fs::is_other(report, error))
    return std::nullopt;
  return fs::path(report).replace_extension(".html");
}

void check_report_path(const fs::path& report) {
  const std::optional<fs::path> page = page_beside(report);
  if (page == report) {
    throw support::UsageError("--report names the JSON file, such as watch.json; the page is written beside it");
  }
  if (std::error_code error; !report.has_filename() || fs::is_directory(report, error)) {
    throw support::UsageError(
        fmt::format("--report: cannot write {}: it is a folder; name a file, such as watch.json", report.string()));
  }
  std::error_code found_below;
  fs::create_directories(report.parent_path(), found_below);
  support::require_writable(report);
  if (page) support::require_writable(*page);
}

void write_report(const fs::path& file, const Report& report) {
  const std::string json = format_json(report);
  support::write_file(file, json);
  if (const std::optional<fs::path> page = page_beside(file)) {
    support::write_file(
        *page, web::format_page(embedded("timeline.html"), embedded("timeline.css"), json, embedded("timeline.js")));
  }
}

std::uint64_t largest_device(const Execution& run) {
  std::uint64_t bytes = run.device_peak_bytes();
  for (const Device& device : run.totals().devices) {
    bytes = std::max(bytes, device.real_bytes);
  }
  return bytes;
}

// `input_start` is where standard input stood before the first run, if it is a file that can be read again.
void search(CommandRunner& runner, off_t input_start, Report& report) {
  const Options& options = report.options;
  const auto passes = [&](const Execution& run) {
    return run.ending.is_success() && run.problems.empty() && run.gaps.empty() &&
           !(options.no_failed_allocations && run.totals().failed_allocations > 0);
  };
  const auto trial = [&](std::uint64_t budget) -> std::optional<std::uint64_t> {
    if (input_start >= 0) lseek(STDIN_FILENO, input_start, SEEK_SET);
    if (runner.interruption() != 0) throw Interrupted{};
    Execution run = run_once(runner, options, budget);
    if (runner.interruption() != 0) throw Interrupted{};
    const bool passed = passes(run);
    std::cerr << fmt::format("gpuassay watch: {} under {}\n", passed ? "passes" : "fails", exact_bytes(budget));
    if (!passed) return std::nullopt;
    report.run = std::move(run);
    return report.run.device_peak_bytes();
  };
  Minimum& minimum = report.minimum.emplace();
  if (!passes(report.run)) {
    if (report.run.gaps.empty()) {
      report.run.warnings.emplace_back("there was no search, since the command did not pass on its first run");
    }
    return;
  }
  try {
    const std::uint64_t highest =
        options.memory_budget.value_or(std::max<std::uint64_t>(largest_device(report.run), 1));
    find_minimum(report.run.device_peak_bytes(), highest, trial, minimum);
    if (minimum.passes_at) return;
    report.broken_limits.emplace_back(
        "--find-minimum: the command passed once, and then under no budget; it must do the same on each run, and a "
        "pipe on its standard input is used up by the first");
  } catch (const Interrupted&) {
    report.broken_limits.emplace_back("--find-minimum: the search was interrupted");
  }
}

Report measure(const Options& options, int& signal) {
  CommandRunner runner;
  const off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
  Report report{options, run_once(runner, options, options.memory_budget)};
  if (options.find_minimum) search(runner, input_start, report);
  signal = report.run.ending.signal;
  if (signal == 0 && options.find_minimum) signal = runner.interruption();
  for (std::string& limit : find_broken_limits(options, report.run)) {
    report.broken_limits.push_back(std::move(limit));
  }
  report.findings = diagnose(report.run);
  return report;
}

}  // namespace

std::vector<std::string> limits_of(const Options& options) {
  std::vector<std::string> flags;
  if (options.memory_budget) flags.emplace_back("--memory-budget");
  if (options.max_peak) flags.emplace_back("--max-peak");
  if (options.no_leaks) flags.emplace_back("--no-leaks");
  if (options.no_failed_allocations) flags.emplace_back("--no-failed-allocations");
  if (options.find_minimum) flags.emplace_back("--find-minimum");
  return flags;
}

int watch(const Options& options) {
  if (options.report) check_report_path(*options.report);
  int signal = 0;
  const Report report = measure(options, signal);
  std::cerr << format_summary(report) << std::flush;
  if (options.report) write_report(*options.report, report);
  if (signal != 0) die_by(signal);
  return report.status();
}

}  // namespace gpuassay::watch
