#include "diagnosis/matching.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "diagnosis/assembler.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

using protocol::Symptom;

bool is_about(const Stack& stack, const Setting& setting) {
  const auto allows = [](const std::string& pattern, const std::string& value) {
    return pattern.empty() || fnmatch(pattern.c_str(), value.c_str(), FNM_CASEFOLD) == 0;
  };
  return allows(stack.driver, setting.device.driver_name) && allows(stack.binding, setting.binding) &&
         allows(stack.device, setting.device.name) && allows(stack.architecture, setting.device.architecture);
}

bool has_versions(const Stack& stack, const Setting& setting) {
  const std::string& version = stack.driver.empty() ? setting.binding_version : setting.device.driver_version;
  const std::string& compiler = setting.device.compiler_version;
  const std::string assembler = stack.assembler.text().empty() ? "" : assembler_version(setting.device);
  const std::string& deciding = !assembler.empty() ? assembler : !stack.compiler.text().empty() ? compiler : version;
  const bool is_fixed = !stack.fixed.text().empty() && stack.fixed.contains(deciding);
  return stack.versions.contains(version) && stack.compiler.contains(compiler) && stack.assembler.contains(assembler) &&
         !is_fixed;
}

}  // namespace

Setting setting_of(const supervisor::Task& task) {
  return {task.target->device, task.suite->binding, task.suite->version};
}

const Stack* find_stack(const Defect& defect, const Setting& setting) {
  const Stack* found = nullptr;
  for (const Stack& stack : defect.stacks) {
    if (is_about(stack, setting) && (found == nullptr || has_versions(stack, setting))) found = &stack;
  }
  return found;
}

bool holds_for(const Defect& defect, const Setting& setting) {
  return std::ranges::any_of(defect.stacks,
                             [&](const Stack& one) { return is_about(one, setting) && has_versions(one, setting); });
}

std::string name_fix(const Defect& defect, const Setting& setting) {
  const Stack* stack = find_stack(defect, setting);
  if (stack == nullptr || stack->fixed_version().empty()) return "";
  if (!stack->assembler.text().empty()) return "ptxas " + stack->fixed_version();
  protocol::DeviceRecord fixed = setting.device;
  fixed.compiler_version = stack->fixed_version();
  if (!stack->compiler.text().empty() && !fixed.own_compiler().empty()) return fixed.own_compiler();
  return (stack->driver.empty() ? setting.binding : fixed.driver_name) + " " + stack->fixed_version();
}

bool allows(const Defect& defect, Symptom symptom) {
  return defect.symptoms.empty() || std::ranges::count(defect.symptoms, symptom) > 0;
}

bool has_case(const Defect& defect, const protocol::Result& result) {
  return support::matches_any(defect.cases, result.name);
}

bool has_shape(const Defect& defect, const protocol::Result& result) {
  // That of a program that passed is all of its features.
  return !is_success(result.status) && !result.shape.empty() && support::matches_any(defect.shapes, result.shape);
}

std::string find_difference(const Defect& defect, const protocol::Result& failure) {
  constexpr std::size_t shown_bytes = 60;
  const Symptom symptom = failure.symptom;
  if (!allows(defect, symptom))
    return fmt::format("the symptom {}, and this is {}", to_string(defect.symptoms[0]), to_string(symptom));
  const bool is_error = symptom == Symptom::error;
  const bool has_died = symptom == Symptom::crash || symptom == Symptom::crash_at_exit;
  const bool has_stopped = has_died || symptom == Symptom::hang;
  const bool has_clauses = symptom == Symptom::wrong_data && !defect.wrong.empty();
  const protocol::Fault& fault = failure.fault;
  // A driver's own thread may crash between two calls.
  const bool was_in_call = has_stopped && !fault.call.empty();
  struct Condition {
    const char* name;
    bool applies;
    const Patterns& patterns;
    const std::string& value;
  };
  for (const auto& [name, applies, patterns, value] :
       {Condition{"signal", has_died, defect.signals, fault.signal},
        Condition{"call", is_error || was_in_call, defect.calls, fault.call},
        Condition{"status", is_error, defect.statuses, fault.driver_status},
        Condition{"exception", is_error, defect.exceptions, fault.exception},
        Condition{"message", !has_stopped && !has_clauses, defect.messages, failure.message}}) {
    if (!applies || patterns.empty() || support::matches_any(patterns, value)) continue;
    const std::string listed = patterns.size() > 1
                                   ? fmt::format("another {}", name)
                                   : fmt::format("the {} {}", name, support::first_line(patterns[0], shown_bytes));
    return fmt::format("{}, and this has {}", listed, value.empty() ? "none" : support::first_line(value, shown_bytes));
  }
  return "";
}

std::vector<protocol::Miss> misses_of(const protocol::Result& failure) {
  if (!failure.fault.misses.empty()) return failure.fault.misses;
  return {{.traits = {{"message", failure.message}}, .count = 1, .example = failure.message}};
}

bool covers(const Defect& defect, const protocol::Result& failure, const protocol::Miss& miss) {
  return failure.symptom != Symptom::wrong_data || defect.wrong.empty() ||
         std::ranges::any_of(defect.wrong, [&](const Clause& clause) { return clause.covers(miss); });
}

}  // namespace gpuassay::diagnosis
