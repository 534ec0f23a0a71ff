#include "check/rerun.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <set>

#include "check/suites.hpp"
#include "gpuassay/apis.hpp"
#include "support/host.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::check {
namespace {

using support::literal_pattern;
using support::shell_quoted;

bool chooses_stack(std::string_view variable, bool is_python) {
  constexpr std::array of_code{"LD_LIBRARY_PATH", "LD_PRELOAD", "GPUASSAY_PTXAS"};
  constexpr std::array of_drivers{"POCL_", "RUSTICL_", "OCLGRIND_", "CL_CONFIG_"};
  const auto is_listed = [&](const auto& names) { return std::ranges::count(names, variable) > 0; };
  return is_listed(of_code) || (is_python && variable == "PYTHONPATH") ||
         std::ranges::any_of(apis, is_listed, &Api::variables) ||
         std::ranges::any_of(of_drivers, [&](const char* start) { return variable.starts_with(start); });
}

// gpuassay itself, after the variables that choose and set up its drivers, and Python's packages.
std::string invocation(const CheckOptions& options, bool is_python) {
  std::set<std::string> settings;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (!chooses_stack(name, is_python) || shell_quoted(name) != name) continue;
    settings.insert(fmt::format("{}={} ", name, shell_quoted(support::variable(name.c_str()))));
  }
  return fmt::format("{}{}", fmt::join(settings, ""), shell_quoted(located(options.program)));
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
  add("--seed", std::to_string(failure.task.seed.value_or(settings.seed)));
  if (settings.varies && failure.task.info->has_fixed_inputs) add("--for", "0s");
  if (settings.tier != protocol::Tier::quick) add("--tier", std::string(to_string(settings.tier)));
  if (settings.size) add("--size", std::to_string(*settings.size));
  for (const auto& [name, values] : suite.axes) {
    const auto& own = failure.task.info->parameters;
    if (own.contains(name) && std::ranges::count(values, own.at(name)) > 0) add("--axis", name + "=" + own.at(name));
  }
  if (settings.memory_budget) add("--memory-budget", std::to_string(*settings.memory_budget));
  if (options.rounds) add("--rounds", std::to_string(*options.rounds));
  if (options.timeout_seconds) add("--timeout", fmt::format("{}", *options.timeout_seconds));
  if (!options.default_expect) command += " --no-default-expect";
  if (failure.result.status == protocol::Status::fixed) command += " --strict";
  // Without them, a listed case would not be `fixed`, and what they list would show in place of the rest.
  // An array program is drawn around what they list.
  if (failure.result.status == protocol::Status::fixed || !failure.listed.empty() || is_array_program(failure.task))
    std::ranges::for_each(options.expect, std::bind_front(add, "--expect"));
  return support::clean_text(command + " --require-device");
}

}  // namespace gpuassay::check
