#include "check/rerun.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "check/suites.hpp"
#include "gpuassay/apis.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::check {
namespace {

using support::literal_pattern;
using support::shell_quoted;

// gpuassay itself, after the variables that choose its drivers and Python's packages.
std::string invocation(const CheckOptions& options, bool is_python) {
  std::string command;
  const auto pass_on = [&](const char* variable) {
    if (const char* value = std::getenv(variable)) command += fmt::format("{}={} ", variable, shell_quoted(value));
  };
  for (const Api& api : apis) {
    std::ranges::for_each(api.variables, pass_on);
  }
  if (is_python) pass_on("PYTHONPATH");
  return command + shell_quoted(located(options.program));
}

}  // namespace

std::string doctor_command(const CheckOptions& options) {
  return support::clean_text(invocation(options, false) + " doctor");
}

std::string listing_command(const CheckOptions& options, const supervisor::Suite& suite) {
  return support::clean_text(invocation(options, suite.is_python) + " check " + support::shell_line(suite.choice) +
                             " --list");
}

std::string rerun_command(const CheckOptions& options, const supervisor::Settings& settings,
                          const supervisor::Outcome& failure) {
  const supervisor::Suite& suite = *failure.task.suite;
  std::string command = invocation(options, suite.is_python) + " check";
  const auto add = [&](std::string_view flag, const std::string& value) {
    command += fmt::format(" {} {}", flag, shell_quoted(value));
  };
  const supervisor::Suite& beside = failure.shows_with.empty() ? suite : *failure.shows_with.front().suite;
  if (&beside != &suite) command += " " + support::shell_line(beside.choice);
  if (suite.is_python || !options.suites.empty()) command += " " + support::shell_line(suite.choice);
  add("--device", failure.task.target->device.id);
  add("--filter", literal_pattern(failure.result.name));
  for (const supervisor::Task& other : failure.shows_with) {
    if (other.info->name != failure.result.name) add("--filter", literal_pattern(other.info->name));
  }
  add("--seed", std::to_string(settings.seed));
  if (settings.tier != protocol::Tier::quick) add("--tier", std::string(to_string(settings.tier)));
  if (settings.size) add("--size", std::to_string(*settings.size));
  if (settings.memory_budget) add("--memory-budget", std::to_string(*settings.memory_budget));
  if (options.rounds) add("--rounds", std::to_string(*options.rounds));
  if (options.timeout_seconds) add("--timeout", fmt::format("{}", *options.timeout_seconds));
  if (!options.default_expect) command += " --no-default-expect";
  return support::clean_text(command);
}

}  // namespace gpuassay::check
