// The command line. This process never loads a driver: only its workers do.

#include <cstdio>
#include <iostream>

#include "cli/options.hpp"
#include "support/interruption.hpp"
#include "support/text.hpp"
#include "watch/command.hpp"

namespace gpuassay::cli {
namespace {

int run(int argument_count, char** arguments) {
  CLI::App app("Checks that a GPU stack gives right results, fits its memory and reaches its speed.", "gpuassay");
  app.set_version_flag("--version", "gpuassay " GPUASSAY_VERSION);
  app.footer(
      "Exit status: 0 all is well; 1 a failure or an incomplete run; 2 bad usage or input; 77 nothing could be "
      "checked.");
  app.require_subcommand(0, 1);

  Action action;
  add_check_commands(app, arguments[0], action);
  add_diagnose_commands(app, arguments[0], action);
  add_watch_command(app, action);
  add_history_commands(app, action);
  try {
    app.parse(argument_count, arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? support::all_is_well : support::bad_usage;
  }
  if (action) return action();
  std::cerr << app.help();
  return support::bad_usage;
}

}  // namespace
}  // namespace gpuassay::cli

int main(int argc, char** argv) {
  using namespace gpuassay;
  try {
    const int status = cli::run(argc, argv);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    std::cerr << "gpuassay: cannot write to standard output\n";
    return status == support::bad_usage ? status : support::something_failed;
  } catch (const std::exception& error) {
    std::cerr << "gpuassay: " << support::clean_text(error.what()) << '\n';
    if (const auto* unstarted = dynamic_cast<const watch::StartError*>(&error)) return unstarted->status;
    const bool misused = dynamic_cast<const support::UsageError*>(&error) != nullptr && !support::is_interrupted();
    return misused ? support::bad_usage : support::something_failed;
  }
}
