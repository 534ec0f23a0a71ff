// The command lines of diagnose and record.

#include <memory>

#include "cli/options.hpp"
#include "diagnose/commands.hpp"

namespace gpuassay::cli {
namespace {

CLI::App& add_command(CLI::App& app, const char* name, const char* help, int (*run)(const diagnose::Options&),
                      const std::shared_ptr<diagnose::Options>& options, Action& action) {
  CLI::App* command = app.add_subcommand(name, help)->positionals_at_end();
  add_parsed(*command, "--timeout", "SECONDS", "Stop the command after so long, as one that hangs",
             options->timeout_seconds, parse_seconds);
  add_parsed(*command, "--max-time", "DURATION",
             "The most time for experiments once the command has ended (100s; 50s for CUDA)", options->most_seconds,
             parse_duration);
  add_parsed(*command, "--max-disk", "SIZE", "The most disk for the contents of memory (1GiB)",
             options->limits.disk_bytes, parse_size);
  command->add_flag("--all-launches", options->limits.takes_all, "Record every launch, and not a sample");
  command->add_option("COMMAND", options->watched.command, "The program and its arguments, after --");
  command->callback([&action, command, options, run] {
    options->watched.command = users_command(*command);
    action = [options, run] { return run(*options); };
  });
  return *command;
}

}  // namespace

void add_diagnose_commands(CLI::App& app, const std::string& program, Action& action) {
  const auto options = std::make_shared<diagnose::Options>(diagnose::Options{.program = program});
  CLI::App& diagnose =
      add_command(app, "diagnose", "Run any OpenCL or CUDA program, and find whose fault its failure is",
                  diagnose::diagnose, options, action);
  add_parsed(diagnose, "--out", "DIR", "Write reports, reproducers and the launches of findings here", options->out,
             parse_path);
  add_parsed(diagnose, "--memory-budget", "SIZE", "Make each device look and act this small, as watch does",
             options->watched.memory_budget, parse_size);
  diagnose.add_flag("--lazy", options->watched.lazy, "Take, or refuse, an object's memory at its first use");
  add_parsed(diagnose, "--for", "DURATION", "Then repeat its repeatable launches for so long, to find rare errors",
             options->repeat_seconds, parse_duration);
  diagnose.add_flag("--no-simulator", options->lacks_simulator, "Do not use Oclgrind");
  diagnose.footer("Exit status: 0 the command passed and nothing was found; 1 a finding; 77 it made no driver call.");

  CLI::App& record = add_command(app, "record", "Run any OpenCL or CUDA program, and keep its launches as a suite",
                                 diagnose::record, options, action);
  add_parsed(record, "--out", "DIR", "The folder to make, for --suite to take", options->out, parse_path);
  record.get_option("--out")->required();
  record.footer("Exit status: 0 launches were recorded; 1 the command failed; 77 there was nothing to record.");
}

}  // namespace gpuassay::cli
