// Known defects beside a run's results.

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "diagnosis/defects.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

using protocol::Status;
using protocol::Symptom;
using supervisor::Outcome;
using supervisor::Suite;

// In whichever version.
bool is_about(const Defect& defect, const protocol::DeviceRecord& device, const Suite& suite) {
  const auto allows = [](const std::string& pattern, const std::string& value) {
    return pattern.empty() || fnmatch(pattern.c_str(), value.c_str(), FNM_CASEFOLD) == 0;
  };
  return allows(defect.driver, device.driver_name) && allows(defect.binding, suite.binding) &&
         allows(defect.device, device.name) && allows(defect.architecture, device.architecture);
}

bool holds_for(const Defect& defect, const protocol::DeviceRecord& device, const Suite& suite) {
  return is_about(defect, device, suite) && defect.compiler.contains(device.compiler_version) &&
         defect.versions.contains(defect.driver.empty() ? suite.version : device.driver_version);
}

bool names(const Defect& defect, const protocol::Result& result) {
  return support::matches_any(defect.cases, result.name) ||
         (!result.shape.empty() && support::matches_any(defect.shapes, result.shape));
}

bool allows(const Defect& defect, Symptom symptom) {
  return defect.symptoms.empty() || std::ranges::count(defect.symptoms, symptom) > 0;
}

}  // namespace

void apply_defects(const std::vector<Defect>& defects, const protocol::DeviceRecord& device, const Suite& suite,
                   protocol::Result& result) {
  const bool passed = result.status == Status::pass;
  if (!is_failure(result.status) && !passed) return;
  const auto defect = std::ranges::find_if(defects, [&](const Defect& one) {
    return holds_for(one, device, suite) && names(one, result) && (passed || allows(one, result.symptom));
  });
  if (defect == defects.end()) return;
  result.message = passed ? "passed, though listed: " + defect->reason : defect->reason + "\n" + result.message;
  result.status = passed ? Status::fixed : Status::known;
}

bool is_listed_as_breaking(const std::vector<Defect>& defects, const supervisor::Task& task) {
  return std::ranges::any_of(defects, [&](const Defect& one) {
    return std::ranges::count(one.symptoms, Symptom::wrong_data) < std::ssize(one.symptoms) &&
           holds_for(one, task.target->device, *task.suite) && support::matches_any(one.cases, task.info->name);
  });
}

std::vector<std::string> find_near_misses(const std::vector<Defect>& defects, const Outcome& failure) {
  const auto& [suite, target, info, seed] = failure.task;
  std::vector<std::string> lines;
  for (const Defect& defect : defects) {
    if (!is_about(defect, target->device, *suite) || !names(defect, failure.result)) continue;
    if (!holds_for(defect, target->device, *suite)) {
      lines.push_back(fmt::format("it is a known defect of other versions ({}): {}",
                                  (defect.compiler.text().empty() ? defect.versions : defect.compiler).text(),
                                  defect.reason));
    } else if (!allows(defect, failure.result.symptom)) {
      lines.push_back(fmt::format("it is listed with the symptom {}, and this is {}: {}", to_string(defect.symptoms[0]),
                                  to_string(failure.result.symptom), defect.reason));
    }
  }
  return lines;
}

std::vector<record::ListedDefect> find_wrong_results(const std::vector<Defect>& defects,
                                                     const std::vector<Outcome>& outcomes) {
  std::map<std::pair<const supervisor::Target*, const Suite*>, std::vector<const protocol::Result*>> stacks;
  for (const Outcome& outcome : outcomes) {
    stacks[{outcome.task.target, outcome.task.suite}].push_back(&outcome.result);
  }
  std::vector<record::ListedDefect> found;
  for (const Defect& defect : defects) {
    // For each place, whether a case ran, and whether one gave wrong data.
    std::map<std::pair<std::string, std::string>, std::pair<bool, bool>> places;
    for (const auto& [stack, results] : stacks) {
      const auto [target, suite] = stack;
      if (!allows(defect, Symptom::wrong_data) || !holds_for(defect, target->device, *suite)) continue;
      auto& [ran, seen] = places[{target->device.id, defect.binding.empty() ? record::own_binding : suite->binding}];
      for (const protocol::Result* result : results) {
        if (!was_checked(result->status) || !names(defect, *result)) continue;
        ran = true;
        seen |= result->status == Status::known && result->symptom == Symptom::wrong_data;
      }
    }
    for (const auto& [place, shown] : places) {
      const auto [ran, seen] = shown;
      if (seen || (!ran && !defect.symptoms.empty()))
        found.push_back({{place.first, place.second}, defect.reason, seen});
    }
  }
  std::ranges::stable_sort(found, {}, &record::Place::device);
  return found;
}

std::vector<Defect> defects_of(const record::Run& run) {
  using support::literal_pattern;
  constexpr std::size_t reason_bytes = 200;
  std::vector<Defect> defects;
  std::map<std::vector<std::string>, std::size_t> places;
  const auto add = [&](const record::Result& result, const std::string& reason) {
    const auto [place, is_new] = places.emplace(
        std::vector{result.device, result.binding, reason, std::string(to_string(result.symptom))}, defects.size());
    if (is_new) {
      const protocol::DeviceRecord device = run.device(result.device);
      defects.push_back({.driver = literal_pattern(device.driver_name),
                         .binding = literal_pattern(result.binding),
                         .architecture = literal_pattern(device.architecture),
                         .versions = VersionRange::exactly(device.driver_version),
                         .reason = support::first_line(reason, reason_bytes),
                         .symptoms = {result.symptom}});
    }
    if (protocol::is_raw_case(result.name) && !result.name.starts_with("driver/"))
      defects[place->second].compiler = VersionRange::exactly(run.device(result.device).compiler_version);
    defects[place->second].cases.push_back(literal_pattern(result.name));
    if (!result.shape.empty()) defects[place->second].shapes.push_back(result.shape);
  };
  for (const record::Finding& finding : run.findings) {
    for (const std::size_t index : finding.results) {
      add(run.results[index], finding.cause);
    }
  }
  // What was known already stays, so the new file can take the place of the old.
  for (const record::Result& result : run.results) {
    if (result.status == protocol::Status::known) add(result, result.message.substr(0, result.message.find('\n')));
  }
  return defects;
}

}  // namespace gpuassay::diagnosis
