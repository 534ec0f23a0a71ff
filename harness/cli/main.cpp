// The command line. This process never loads a driver: only its workers do.

#include <CLI/CLI.hpp>
#include <iostream>
#include <limits>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "protocol/text.hpp"
#include "supervisor/interruption.hpp"

namespace gpuassay::cli {
namespace {

constexpr std::uint64_t most_jobs = 256;
constexpr std::uint64_t largest_size = std::uint64_t{1} << 40;

// An option whose value one of our own parsers reads, so that its mistakes are explained in the same way.
template <class Value, class Parse>
void add_parsed(CLI::App& command, const std::string& flag, const char* form, const char* help, Value& value, Parse parse) {
  const auto read = [&value, flag, parse](const std::string& text) {
    try {
      value = parse(text);
    } catch (const supervisor::UsageError& error) {
      throw supervisor::UsageError(flag + ": " + error.what());
    }
  };
  command.add_option_function<std::string>(flag, read, help)->type_name(form)->take_last();
}

void add_repeatable(CLI::App& command, const char* flag, const char* form, const char* help, std::vector<std::string>& values) {
  command.add_option(flag, values, std::string(help) + " (repeatable)")->type_name(form)->allow_extra_args(false);
}

auto count_from(std::uint64_t lowest, std::uint64_t highest) {
  return [=](const std::string& text) { return parse_count(text, lowest, highest); };
}

protocol::Tier parse_tier(const std::string& text) {
  if (text != "quick" && text != "full") throw supervisor::UsageError("\"" + text + "\" is neither quick nor full");
  return text == "quick" ? protocol::Tier::quick : protocol::Tier::full;
}

std::string parse_path(const std::string& text) {
  if (text.empty()) throw supervisor::UsageError("the path is empty");
  return text;
}

void add_timeout(CLI::App& command, const char* help, CheckOptions& options) {
  add_parsed(command, "--timeout", "SECONDS", help, options.timeout_seconds, parse_seconds);
}

void add_run_options(CLI::App& command, CheckOptions& options, std::optional<protocol::Tier>& tier) {
  supervisor::Selection& selection = options.selection;
  add_repeatable(command, "--device", "TEXT", "Part of a device's id or name, in any letter case", selection.devices);
  add_repeatable(command, "--filter", "GLOB", "Cases whose whole name matches, such as 'scan/*'", selection.filters);
  add_parsed(command, "--tier", "quick|full", "How much to run (check: quick; bench: full)", tier, parse_tier);
  add_repeatable(command, "--suite", "PROGRAM", "Run this program's cases instead of gpuassay's", options.suites);
  add_parsed(command, "--memory-budget", "SIZE", "The most device memory to use, such as 256MiB", options.memory_budget, parse_size);
  add_parsed(command, "--seed", "N", "The seed of all inputs (random)", options.seed, count_from(0, std::numeric_limits<std::uint64_t>::max()));
  add_parsed(command, "--size", "N", "Run each case that has a size at this one", options.size, count_from(1, largest_size));
  add_parsed(command, "--jobs", "N", "Workers at once (one for each core, up to 8)", options.jobs, count_from(1, most_jobs));
  add_timeout(command, "Time for one case (quick: 60; full: 600)", options);
  add_repeatable(command, "--expect", "FILE", "More known defects, as TOML", options.expect);
  command.add_flag_callback("--no-default-expect", [&] { options.default_expect = false; }, "Ignore the known defects that come with gpuassay");
  add_parsed(command, "--write-expect", "FILE", "Write this run's failures as known defects", options.write_expect, parse_path);
  add_parsed(command, "--shard", "I/N", "Run part I of N, counted from 1", selection.shard, parse_shard);
  command.add_flag("--require-device", options.require_device, "Exit with 1 rather than 77 if nothing could be checked");
  command.add_flag("--list", options.list, "Print the chosen cases' names, and run nothing");
  add_parsed(command, "--out", "DIR", "Write report.json, junit.xml, report.html and logs here", options.out, parse_path);
}

int run(int argument_count, char** arguments) {
  CLI::App app("Checks that a GPU stack gives right results, fits its memory and reaches its speed.", "gpuassay");
  app.set_version_flag("--version", "gpuassay " GPUASSAY_VERSION);
  app.footer("Exit status: 0 all is well; 1 a failure or an incomplete run; 2 bad usage or input; 77 nothing could be checked.");
  app.require_subcommand(0, 1);

  CheckOptions options;
  options.program = arguments[0];
  std::optional<protocol::Tier> tier;
  bool as_json = false;
  CLI::App* check_command = app.add_subcommand("check", "Check correctness, memory headroom and throughput on each device");
  CLI::App* bench_command = app.add_subcommand("bench", "Run the benchmarks alone");
  CLI::App* devices_command = app.add_subcommand("devices", "List the devices");
  CLI::App* doctor_command = app.add_subcommand("doctor", "Say why a device is missing or unusable, and what to do");
  add_run_options(*check_command, options, tier);
  add_run_options(*bench_command, options, tier);
  devices_command->add_flag("--json", as_json, "Print JSON");
  add_timeout(*devices_command, "Time for each driver to answer (30)", options);
  add_timeout(*doctor_command, "Time for each driver to answer (30)", options);
  try {
    app.parse(argument_count, arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? all_is_well : bad_usage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return bad_usage;
  }

  supervisor::catch_interruptions();
  if (devices_command->parsed()) return devices(as_json, options.timeout_seconds.value_or(listing_seconds));
  if (doctor_command->parsed()) return doctor(options.timeout_seconds.value_or(listing_seconds));
  options.benchmarks_only = bench_command->parsed();
  options.selection.tier = tier.value_or(options.benchmarks_only ? protocol::Tier::full : protocol::Tier::quick);
  return check(options);
}

}  // namespace
}  // namespace gpuassay::cli

int main(int argc, char** argv) {
  using namespace gpuassay;
  try {
    return cli::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "gpuassay: " << protocol::clean_text(error.what()) << '\n';
    const bool misused = dynamic_cast<const supervisor::UsageError*>(&error) != nullptr && !supervisor::is_interrupted();
    return misused ? cli::bad_usage : cli::something_failed;
  }
}
