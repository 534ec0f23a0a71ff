// The command lines of check, bench, devices and doctor.

#include <algorithm>
#include <limits>
#include <memory>

#include "check/commands.hpp"
#include "cli/options.hpp"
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
  add_repeatable(
      command, "--binding", "NAME",
      "cpp (the default), python, pyopencl, pycuda, cupy, torch, jax, cuda-core, or an adapter's name or file",
      options.bindings);
  add_parsed(command, "--python", "INTERPRETER", "The Python that has the bindings", options.python, parse_path);
}

void add_run_options(CLI::App& command, CheckOptions& options) {
  supervisor::Selection& selection = options.selection;
  add_repeatable(command, "--device", "TEXT", "Part of a device's id or name, in any letter case", selection.devices);
  add_repeatable(command, "--filter", "GLOB", "Cases whose whole name matches, such as 'scan/*'", selection.filters);
  add_parsed(command, "--tier", "quick|full", "How much to run (check: quick; bench: full)", selection.tier,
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
  add_parsed(command, "--shard", "I/N", "Run part I of N, counted from 1", selection.shard, parse_shard);
  command.add_flag("--require-device", options.require_device,
                   "Exit with 1 rather than 77 if nothing could be checked");
  command.add_flag("--list", options.list, "Print the chosen cases' names, and run nothing");
  add_parsed(command, "--out", "DIR", "Write report.json, junit.xml, report.html and logs here", options.out,
             parse_path);
}

}  // namespace

void add_check_commands(CLI::App& app, const std::string& program, Action& action) {
  const auto add = [&](const char* name, const char* help, const CheckOptions& defaults, auto work) {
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
  const auto [bench_command, bench_options] = add("bench", "Run the benchmarks alone", full, check::check);
  add_run_options(*bench_command, *bench_options);

  const auto [devices_command, devices_options] = add("devices", "List the devices", {}, check::devices);
  devices_command->add_flag("--json", devices_options->json, "Print JSON");
  add_timeout(*devices_command, "Time for each driver to answer (30)", *devices_options);

  const auto [doctor_command, doctor_options] =
      add("doctor", "Say why a device is missing or unusable, and what to do", {}, check::doctor);
  add_timeout(*doctor_command, "Time for each driver to answer (30)", *doctor_options);
  add_bindings(*doctor_command, *doctor_options);
}

}  // namespace gpuassay::cli
