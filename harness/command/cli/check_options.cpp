// The command lines of check, bench, bisect, devices and doctor.

#include <algorithm>
#include <limits>
#include <memory>

#include "bisect/bisect.hpp"
#include "check/commands.hpp"
#include "cli/options.hpp"
#include "pairing/against.hpp"
#include "support/interruption.hpp"

namespace gpuassay::cli {
namespace {

using check::CheckOptions;

constexpr std::uint64_t most_jobs = 256;
constexpr std::uint64_t most_rounds = 100;
constexpr std::uint64_t largest_size = std::uint64_t{1} << 40;

protocol::Tier parse_tier(const std::string& text) {
  if (text != "quick" && text != "full") throw support::UsageError("\"" + text + "\" is neither quick nor full");
  return text == "quick" ? protocol::Tier::quick : protocol::Tier::full;
}

void add_timeout(CLI::App& command, const char* help, CheckOptions& options) {
  add_parsed(command, "--timeout", "SECONDS", help, options.timeout_seconds, parse_seconds);
}

void add_bindings(CLI::App& command, CheckOptions& options) {
  add_repeatable(command, "--binding", "NAME",
                 "cpp (the default), python, pyopencl, pycuda, cupy, torch, jax, cuda-core, tinygrad, boost-compute, "
                 "an adapter's name or file, or the path of a program",
                 options.bindings);
  add_parsed(command, "--python", "INTERPRETER", "The Python that has the bindings", options.python, parse_path);
}

void add_choice_options(CLI::App& command, CheckOptions& options) {
  supervisor::Selection& selection = options.selection;
  add_repeatable(command, "--device", "TEXT", "Part of a device's id or name, in any letter case", selection.devices);
  add_repeatable(command, "--filter", "GLOB", "Cases whose whole name matches, such as 'scan/*'", selection.filters);
  add_parsed(command, "--tier", "quick|full", "How much to run (check: quick; otherwise full)", selection.tier,
             parse_tier);
  add_bindings(command, options);
  add_repeatable(command, "--suite", "PATH",
                 "Run a program's cases, a .py file's twins, or a .toml launch or a folder of them", options.suites);
  add_parsed(command, "--memory-budget", "SIZE", "The most device memory to use, such as 256MiB", options.memory_budget,
             parse_size);
  add_parsed(command, "--seed", "N", "The seed of all inputs (random)", options.seed,
             count_from(0, std::numeric_limits<std::uint64_t>::max()));
  add_parsed(command, "--size", "N", "Run each case that has a size at this one", options.size,
             count_from(1, largest_size));
  const auto read_axes = [&](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      parse_axis(text, options.axes);
    }
  };
  command
      .add_option_function<std::vector<std::string>>("--axis", read_axes,
                                                     "Other values for a parameter, such as group=32,64 (repeatable)")
      ->type_name("NAME=VALUES")
      ->allow_extra_args(false);
}

void add_run_options(CLI::App& command, CheckOptions& options) {
  add_choice_options(command, options);
  add_parsed(command, "--jobs", "N", "Workers at once (one for each core, up to 8; with --for, 32)", options.jobs,
             count_from(1, most_jobs));
  add_parsed(command, "--rounds", "N", "Processes that time each benchmark (bench on a CPU: 4; otherwise 1)",
             options.rounds, count_from(1, most_rounds));
  add_timeout(command, "Time for one case (quick: 60; full: 600)", options);
  add_repeatable(command, "--expect", "FILE", "More known defects, as TOML", options.expect);
  command.add_flag_callback(
      "--no-default-expect", [&] { options.default_expect = false; },
      "Ignore the known defects that come with gpuassay");
  command.add_flag("--strict", options.strict, "Fail the run if a listed defect passes");
  add_parsed(command, "--write-expect", "FILE", "Add this run's failures to a file of known defects",
             options.write_expect, parse_path);
  const auto read_floors = [&](const std::vector<std::string>& texts) {
    std::transform(texts.begin(), texts.end(), std::back_inserter(options.floors), parse_floor);
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--floor", read_floors, "Fail measurements under this fraction of copy speed, or N% of peak (repeatable)")
      ->type_name("GLOB=FRACTION")
      ->allow_extra_args(false);
  add_parsed(command, "--shard", "I/N", "Run part I of N, counted from 1", options.selection.shard, parse_shard);
  command.add_flag("--require-device", options.require_device,
                   "Exit with 1 rather than 77 if nothing could be checked");
  command.add_flag("--list", options.list, "Print the chosen cases' names, and run nothing");
  add_parsed(command, "--out", "DIR", "Write report.json, junit.xml, report.html and logs here", options.out,
             parse_path);
}

void add_against_options(CLI::App& command, pairing::AgainstOptions& options) {
  add_repeatable(command, "--against", "SUITE",
                 "Time the old build of a suite, or an old Python, in turns with the new", options.old_parts);
  add_threshold(command, options.limits.threshold);
  add_parsed(command, "--time-limit", "TIME", "When to give up on undecided times (1m, or 10 rounds if longer)",
             options.limits.seconds, parse_duration);
  command.add_flag("--markdown", options.markdown, "Print Markdown for a pull request");
  for (const char* flag : {"--threshold", "--time-limit", "--markdown"}) {
    command.get_option(flag)->needs("--against");
  }
}

int bench(const CLI::App& command, const CheckOptions& options, pairing::AgainstOptions against) {
  if (against.old_parts.empty() || options.list) return check::check(options);
  for (const std::string flag : {"--jobs", "--rounds", "--strict", "--write-expect", "--floor"}) {
    if (command.count(flag) > 0)
      throw support::UsageError(flag + " is for a run of one build; leave it out, or run bench without --against");
  }
  // Of two interpreters, the first is the old one.
  const std::vector<std::string>& pythons = command.get_option("--python")->results();
  if (pythons.size() > 1) against.old_python = pythons.front();
  return bench_against(options, against);
}

std::string parse_build(const std::string& text) {
  if (text.empty()) throw support::UsageError("it is empty; give the command that builds a tree, or `true` for none");
  return text;
}

void add_bisect_options(CLI::App& command, bisect::BisectOptions& options) {
  command.add_option("--good", options.good, "A commit from before the change")->type_name("REV")->take_last();
  command.add_option("--bad", options.bad, "A commit that has it")->type_name("REV")->take_last();
  add_parsed(command, "--build", "COMMAND",
             "Builds a commit, in sh. It and relative paths start at the top of a new worktree", options.build,
             parse_build);
  for (const char* flag : {"--good", "--bad", "--build"}) {
    command.get_option(flag)->required();
  }
  add_threshold(command, options.limits.threshold);
  add_parsed(command, "--time-limit", "TIME", "Time to compare two commits (1m, or 10 rounds if longer)",
             options.limits.seconds, parse_duration);
  command.footer(
      "Exit status: 0 a commit is named; 1 it was interrupted; 2 bad usage, or an end does not build; 3 no one commit "
      "can be named; 77 nothing could run.");
}

}  // namespace

void add_check_commands(CLI::App& app, const std::string& program, Action& action) {
  const auto add = [&](const char* name, const char* help, const CheckOptions& defaults,
                       const std::function<int(const CheckOptions&)>& work) {
    const auto options = std::make_shared<CheckOptions>(defaults);
    CLI::App* command = app.add_subcommand(name, help)->callback([&action, options, work] {
      action = [options, work] {
        support::catch_interruptions();
        return work(*options);
      };
    });
    return std::pair(command, options.get());
  };
  const auto [check_command, check_options] = add(
      "check", "Check correctness, memory headroom and throughput on each device", {.program = program}, check::check);
  add_run_options(*check_command, *check_options);
  add_parsed(*check_command, "--for", "DURATION", "Repeat with new seeds and programs for this long, such as 10m",
             check_options->repeat_seconds, parse_time);

  const CheckOptions full{.program = program, .benchmarks_only = true, .selection = {.tier = protocol::Tier::full}};
  const auto against = std::make_shared<pairing::AgainstOptions>();
  const auto [bench_command, bench_options] = add(
      "bench", "Run the benchmarks alone, or side by side with an old build", full,
      [&app, against](const CheckOptions& options) { return bench(*app.get_subcommand("bench"), options, *against); });
  add_run_options(*bench_command, *bench_options);
  add_against_options(*bench_command, *against);

  const auto range = std::make_shared<bisect::BisectOptions>();
  const auto [bisect_command, bisect_options] =
      add("bisect", "Find the first commit at which a time or a peak rose, or a case failed", full,
          [range](const CheckOptions& options) { return bisect::bisect(options, *range); });
  add_bisect_options(*bisect_command, *range);
  add_choice_options(*bisect_command, *bisect_options);
  add_timeout(*bisect_command, "Time for one case (quick: 60; full: 600)", *bisect_options);

  const auto [devices_command, devices_options] = add("devices", "List the devices", {}, check::devices);
  devices_command->add_flag("--json", devices_options->json, "Print JSON");
  add_timeout(*devices_command, "Time for each driver to answer (30)", *devices_options);

  const auto [doctor_command, doctor_options] =
      add("doctor", "Say why a device is missing or unusable, and what to do", {}, check::doctor);
  add_timeout(*doctor_command, "Time for each driver to answer (30)", *doctor_options);
  add_bindings(*doctor_command, *doctor_options);
}

}  // namespace gpuassay::cli
