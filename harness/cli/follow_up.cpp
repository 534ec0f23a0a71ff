#include "cli/follow_up.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "cli/arguments.hpp"
#include "protocol/text.hpp"
#include "supervisor/patterns.hpp"

namespace gpuassay::cli {
namespace {

using supervisor::literal_pattern;

constexpr std::array driver_variables{"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH",   "OPENCL_LAYERS",
                                      "RUSTICL_ENABLE",  "POCL_DEVICES",      "CUDA_VISIBLE_DEVICES", "GPUASSAY_NVRTC"};

// So that the command works from any folder.
std::string located(const std::string& program) {
  return program.find('/') == std::string::npos ? program
                                                : std::filesystem::absolute(program).lexically_normal().string();
}

// gpuassay itself, after the variables that choose its drivers and Python's packages.
std::string invocation(const CheckOptions& options, const supervisor::Suite& suite) {
  std::vector<const char*> variables(driver_variables.begin(), driver_variables.end());
  if (suite.command.size() > 1) variables.push_back("PYTHONPATH");
  std::string command;
  for (const char* variable : variables) {
    if (const char* value = std::getenv(variable)) command += fmt::format("{}={} ", variable, shell_quoted(value));
  }
  return command + shell_quoted(located(options.program));
}

// The flags that choose a suite again.
std::string choice_of(const CheckOptions& options, const supervisor::Suite& suite) {
  const std::vector<std::string>& command = suite.command;
  if (command.size() == 1 && !options.suites.empty()) return " --suite " + shell_quoted(located(command[0]));
  std::string text = " --binding " + shell_quoted(suite.binding);
  if (command.size() == 1) return text;
  if (options.python || std::getenv("GPUASSAY_PYTHON") != nullptr)
    text += " --python " + shell_quoted(located(command[0]));
  if (command.back().starts_with("--twins=")) {
    const std::string twins = command.back().substr(command.back().find('=') + 1);
    text += " --suite " + shell_quoted(located(std::filesystem::absolute(twins)));
  }
  return text;
}

}  // namespace

std::string listing_command(const CheckOptions& options, const supervisor::Suite& suite) {
  return protocol::clean_text(invocation(options, suite) + " check" + choice_of(options, suite) + " --list");
}

std::string rerun_command(const CheckOptions& options, const supervisor::Settings& settings,
                          const supervisor::Outcome& failure) {
  const supervisor::Suite& suite = *failure.task.suite;
  std::string command = invocation(options, suite);
  if (suite.command.empty()) return protocol::clean_text(command + " doctor");

  command += " check";
  const auto add = [&](std::string_view flag, const std::string& value) {
    command += fmt::format(" {} {}", flag, shell_quoted(value));
  };
  const supervisor::Suite& beside = failure.shows_with.empty() ? suite : *failure.shows_with.front().suite;
  if (&beside != &suite) command += choice_of(options, beside);
  if (suite.command.size() > 1 || !options.suites.empty()) command += choice_of(options, suite);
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
  return protocol::clean_text(command);
}

}  // namespace gpuassay::cli
