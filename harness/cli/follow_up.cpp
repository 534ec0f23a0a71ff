#include "cli/follow_up.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "cli/arguments.hpp"
#include "cli/bindings.hpp"
#include "diagnosis/defects.hpp"
#include "protocol/text.hpp"

namespace gpuassay::cli {
namespace {

constexpr std::array driver_variables{"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES",    "OPENCL_LAYERS", "RUSTICL_ENABLE",
                                      "POCL_DEVICES",    "CUDA_VISIBLE_DEVICES", "GPUASSAY_NVRTC"};
constexpr std::size_t reason_bytes = 200;

// A pattern that matches just this name.
std::string literal_pattern(const std::string& name) {
  std::string pattern;
  for (const char character : name) {
    if (std::string_view("*?[\\").find(character) != std::string_view::npos) pattern += '\\';
    pattern += character;
  }
  return pattern;
}

// So that the command works from any folder.
std::string located(const std::string& program) {
  return program.find('/') == std::string::npos ? program
                                                : std::filesystem::absolute(program).lexically_normal().string();
}

diagnosis::Defect defect_for(const supervisor::Task& task, const std::string& reason) {
  const protocol::DeviceRecord& device = task.target->device;
  return {.driver = literal_pattern(device.driver_name),
          .binding = literal_pattern(task.suite->binding),
          .architecture = literal_pattern(device.architecture),
          .versions = diagnosis::VersionRange::exactly(device.driver_version),
          .reason = protocol::first_line(reason, reason_bytes)};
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

std::string choice_of(const CheckOptions& options, const supervisor::Suite& suite) {
  std::string text;
  for (const auto& [flag, value] : flags_for(options, suite)) {
    text += fmt::format(" {} {}", flag, shell_quoted(flag == "--binding" ? value : located(value)));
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
  if (options.timeout_seconds) add("--timeout", fmt::format("{}", *options.timeout_seconds));
  if (!options.default_expect) command += " --no-default-expect";
  return protocol::clean_text(command);
}

std::string expectations_for(const reports::Report& report) {
  std::vector<diagnosis::Defect> defects;
  std::map<std::tuple<const supervisor::Target*, std::string, std::string>, std::size_t> places;
  const auto add = [&](const supervisor::Outcome& outcome, const std::string& reason) {
    const auto [place, is_new] =
        places.emplace(std::tuple(outcome.task.target, outcome.task.suite->binding, reason), defects.size());
    if (is_new) defects.push_back(defect_for(outcome.task, reason));
    defects[place->second].cases.push_back(literal_pattern(outcome.result.name));
  };
  for (const diagnosis::Finding& finding : report.findings) {
    for (const supervisor::Outcome* failure : finding.failures) {
      add(*failure, finding.cause);
    }
  }
  // What was known already stays, so the new file can take the place of the old.
  for (const supervisor::Outcome& outcome : report.outcomes) {
    const std::string& message = outcome.result.message;
    if (outcome.result.status == protocol::Status::known) add(outcome, message.substr(0, message.find('\n')));
  }
  return diagnosis::format_defects(defects);
}

}  // namespace gpuassay::cli
