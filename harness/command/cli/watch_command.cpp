// The command line of watch.

#include <fstream>
#include <limits>
#include <memory>

#include "cli/options.hpp"
#include "watch/watch.hpp"

namespace gpuassay::cli {
namespace {

void add_options(CLI::App& command, watch::Options& options) {
  add_parsed(command, "--memory-budget", "SIZE", "Make each device look and act this small, such as 256MiB",
             options.memory_budget, parse_size);
  command.add_flag("--lazy", options.lazy, "Take, or refuse, an OpenCL object's memory at its first use");
  add_parsed(command, "--fail-allocation", "N", "Refuse every allocation from the Nth on", options.fail_allocation,
             count_from(1, std::numeric_limits<std::uint64_t>::max()));
  add_parsed(command, "--max-peak", "SIZE", "Exit with 1 if the peak is higher", options.max_peak, parse_size);
  command.add_flag("--no-leaks", options.no_leaks, "Exit with 1 if any memory is never released");
  command.add_flag("--no-failed-allocations", options.no_failed_allocations,
                   "Exit with 1 if an allocation fails, even if the program recovers");
  command.add_flag("--find-minimum", options.find_minimum, "Search for the smallest budget under which it passes")
      ->excludes("--fail-allocation");
  command.add_flag("--no-collect", options.no_collect, "Under pytest, do not try gc.collect() on a test's leftovers");
  add_parsed(command, "--report", "FILE", "Write JSON here, and a page with a timeline beside it", options.report,
             parse_path);
  command.add_option("COMMAND", options.command, "The program and its arguments, after --");
}

}  // namespace

std::vector<std::string> users_command(const CLI::App& command) {
  std::ifstream words("/proc/self/cmdline");
  std::string word;
  std::getline(words, word, '\0');
  while (std::getline(words, word, '\0') && word != command.get_name()) {
  }
  std::vector<std::string> rest;
  for (bool in_options = true; std::getline(words, word, '\0');) {
    if (!in_options || !word.starts_with('-')) {
      rest.push_back(word);
    } else if (const CLI::Option* option = command.get_option_no_throw(word);
               option != nullptr && option->get_items_expected_max() > 0) {
      std::getline(words, word, '\0');
      continue;
    }
    in_options = rest.empty() && word != "--";
  }
  if (rest.empty())
    throw support::UsageError(command.get_name() + " needs a command, as in: gpuassay " + command.get_name() +
                              " -- clinfo");
  return rest;
}

void add_watch_command(CLI::App& app, Action& action) {
  const auto options = std::make_shared<watch::Options>();
  CLI::App* command = app.add_subcommand("watch", "Run any OpenCL or CUDA program under the memory ledger");
  command->positionals_at_end()->footer(
      "Exit status: the command's own, or 1 if a limit is broken or not shown to hold, or the hook never loaded.");
  add_options(*command, *options);
  command->callback([&action, command, options] {
    options->command = users_command(*command);
    action = [options] { return watch::watch(*options); };
  });
}

}  // namespace gpuassay::cli
