// The command lines of compare, history, dashboard and nightly.

#include <memory>

#include "cli/options.hpp"
#include "history/commands.hpp"
#include "support/calendar.hpp"
#if GPUASSAY_WITH_HISTORY
#include "nightly/nightly.hpp"
#endif

namespace gpuassay::cli {
namespace {

using support::UsageError;

constexpr std::uint64_t most_shards = 10000;

/// Declares a command, and gives it with the options that its work will get.
template <class Options, class Work>
std::pair<CLI::App&, Options&> add_command(CLI::App& parent, const char* name, const char* help, Action& action,
                                           Work work) {
  const auto options = std::make_shared<Options>();
  CLI::App* command = parent.add_subcommand(name, help)->callback([&action, options, work] {
    action = [options, work] { return work(*options); };
  });
  return {*command, *options};
}

void add_compare(CLI::App& app, Action& action) {
  const auto [command, options] = add_command<history::CompareOptions>(
      app, "compare", "Compare two runs; exit with 1 on a regression, 3 if inconclusive", action, history::compare);
  command.add_option("OLD", options.before, "The earlier run's file or folder, or a folder of repeats")
      ->required()
      ->type_name("");
  command.add_option("NEW", options.after, "The later run's")->required()->type_name("");
  add_threshold(command, options.settings.threshold);
  add_parsed(command, "--noise", "PERCENT", "How far two runs of one program differ (by the kind of device)",
             options.settings.noise, parse_percentage);
  command.add_flag("--across-devices", options.settings.across_devices, "Compare even if the hardware differs");
  command.add_flag("--markdown", options.markdown, "Print Markdown for a pull request");
}

#if GPUASSAY_WITH_HISTORY

std::string parse_name(const std::string& text) {
  if (text.empty()) throw UsageError("it is empty");
  return text;
}

void add_database(CLI::App& command, std::string& file) {
  add_parsed(command, "--db", "FILE", "The history", file, parse_path);
  command.get_option("--db")->required();
}

void add_history(CLI::App& app, Action& action) {
  CLI::App& parent = *app.add_subcommand("history", "Store runs, and find lasting changes in them");
  parent.require_subcommand(1);

  const auto [add, adding] = add_command<history::AddOptions>(parent, "add", "Store runs", action, history::add);
  add_database(add, adding.database);
  add.add_option("REPORT", adding.reports,
                 "Reports, their folders, or the JSON of Google Benchmark, nvbench or pytest-benchmark")
      ->required()
      ->type_name("");
  add_parsed(add, "--host", "NAME", "Store them under this host, not their own", adding.host, parse_name);
  add_parsed(add, "--night", "DATE", "Show them under this date (that of their start, in UTC)", adding.night,
             support::parse_date);
  add_parsed(add, "--commit", "TEXT", "The commit that they tested", adding.commit, parse_name);

  const auto [steps, listing] = add_command<history::StepsOptions>(
      parent, "steps", "List the lasting rises in time and memory", action, history::list_steps);
  add_database(steps, listing.database);
  add_threshold(steps, listing.threshold);
  steps.add_flag("--all", listing.all, "Also those that were acknowledged or have gone, and improvements");

  const auto [acknowledge, accepted] = add_command<history::AcknowledgeOptions>(
      parent, "acknowledge", "Accept the changes so far, of some series or a whole device", action,
      history::acknowledge);
  add_database(acknowledge, accepted.database);
  add_parsed(acknowledge, "--device", "TEXT", "Part of a device's id or name (all)", accepted.device, parse_name);
  add_parsed(acknowledge, "--host", "NAME", "Only this host's devices", accepted.host, parse_name);
  add_parsed(acknowledge, "--series", "GLOB", "A measurement's or case's name (all)", accepted.series, parse_name);
  add_parsed(acknowledge, "--binding", "NAME", "Only this binding's series", accepted.binding, parse_name);
  add_parsed(acknowledge, "--note", "TEXT", "Why it is accepted", accepted.note, parse_name);
  acknowledge.add_flag("--revoke", accepted.revoke, "Take back what the same arguments accepted");
}

void add_site_options(CLI::App& command, const char* out_help, dashboard::SiteOptions& options) {
  add_parsed(command, "--out", "DIR", out_help, options.out, parse_path);
  add_threshold(command, options.threshold);
  add_parsed(command, "--chart-js", "FILE", "The copy of Chart.js to use (the system's)", options.chart_js, parse_path);
}

void add_dashboard(CLI::App& app, Action& action) {
  const auto [command, options] = add_command<dashboard::SiteOptions>(
      app, "dashboard", "Write a static site that shows a history", action, dashboard::write_site);
  add_database(command, options.database);
  add_site_options(command, "The site's folder", options);
  command.get_option("--out")->required();
}

void add_slurm_options(CLI::App& command, nightly::SlurmOptions& options) {
  command.add_flag("--slurm", options.is_wanted, "Run on a Slurm cluster: all of the work on each node");
  add_parsed(command, "--partition", "NAME", "The partition (the default one)", options.partition, parse_name);
  add_parsed(command, "--nodes", "LIST|N", "Such as gpu[1-4], or how many (all)", options.nodes, parse_name);
  add_parsed(command, "--gres", "LIST", "What each job needs, such as gpu:1", options.gres, parse_name);
  add_parsed(command, "--shards", "N", "Split the work in N jobs instead, for nodes that are alike", options.shards,
             count_from(1, most_shards));
  add_parsed(command, "--queue-limit", "TIME", "How long a job may wait to start (6h)", options.queue_seconds,
             parse_duration);
  add_repeatable(command, "--sbatch", "OPTION", "More for sbatch, as in --sbatch=--account=lab",
                 options.sbatch_options);
  for (const char* flag : {"--partition", "--nodes", "--gres", "--shards", "--queue-limit", "--sbatch"}) {
    command.get_option(flag)->needs("--slurm");
  }
  command.get_option("--host")->excludes("--slurm");
}

void add_nightly(CLI::App& app, Action& action) {
  const auto [command, options] = add_command<nightly::NightlyOptions>(
      app, "nightly", "Check, benchmark, store and publish; exit with 1 on something new, 3 if inconclusive", action,
      nightly::nightly);
  add_parsed(command, "--db", "FILE", "The history (gpuassay-nightly/history.db)", options.site.database, parse_path);
  add_site_options(command, "The site's folder (site, beside the history)", options.site);
  add_parsed(command, "--reports", "DIR", "Where each run's reports stay (reports, beside the history)",
             options.reports, parse_path);
  add_parsed(command, "--commit", "TEXT", "The commit under test (that of the git checkout here)", options.commit,
             parse_name);
  add_parsed(command, "--host", "NAME", "Store the runs under this host", options.host, parse_name);
  add_parsed(command, "--night", "DATE", "Show them under this date (today's, in UTC)", options.night,
             support::parse_date);
  add_parsed(command, "--time-limit", "TIME", "Time for one machine's work (6h)", options.limit_seconds,
             parse_duration);
  add_parsed(command, "--for", "DURATION", "Passed on to check: repeat its cases for this long", options.repeat_seconds,
             parse_time);
  command.add_flag("--no-bench", options.skips_bench, "Run check alone");
  command.add_flag("--require-device", options.require_device, "Exit with 1 rather than 77 if nothing was checked");
  add_repeatable(command, "--device", "TEXT", "Part of a device's id or name", options.devices);
  add_repeatable(command, "--filter", "GLOB", "Cases and benchmarks whose whole name matches", options.filters);
  std::vector<std::string>& passed_on = options.passed_on;
  for (const std::string flag :
       {"--tier", "--binding", "--python", "--suite", "--memory-budget", "--seed", "--jobs", "--timeout", "--expect"}) {
    const auto pass_on = [&passed_on, flag](const std::vector<std::string>& values) {
      for (const std::string& value : values) {
        passed_on.insert(passed_on.end(), {flag, value});
      }
    };
    command.add_option_function<std::vector<std::string>>(flag, pass_on, "Passed on to check and bench")
        ->type_name("VALUE")
        ->allow_extra_args(false);
  }
  add_slurm_options(command, options.slurm);
}

#endif

}  // namespace

void add_history_commands(CLI::App& app, Action& action) {
  add_compare(app, action);
#if GPUASSAY_WITH_HISTORY
  add_history(app, action);
  add_dashboard(app, action);
  add_nightly(app, action);
#else
  for (const char* name : {"history", "dashboard", "nightly"}) {
    app.add_subcommand(name, "Not in this build, which had no SQLite")->prefix_command()->callback([] {
      throw UsageError("this gpuassay was built without SQLite, which history, dashboard and nightly need");
    });
  }
#endif
}

}  // namespace gpuassay::cli
