#include "diagnosis/blame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "diagnosis/signs.hpp"
#include "supervisor/patterns.hpp"

namespace gpuassay::diagnosis {
namespace {

using protocol::Status;
using protocol::Symptom;
using supervisor::Outcome;

/// How a failed case fared elsewhere, and how the raw cases under it did.
struct Comparison {
  std::set<std::string> passing_bindings;    ///< On the same device.
  std::set<std::string> passing_devices;     ///< Through the same binding.
  std::set<std::string> failing_drivers;     ///< Through the same binding, in the same way.
  std::set<std::string> listed_raw_defects;  ///< Which a binding that passes may be working around.
  bool passes_on_same_api = false;
  std::size_t passing_raw_cases = 0;
};

// Only then does a pass on the other device speak against this one's driver.
bool runs_same_code(const Outcome& failure, const protocol::DeviceRecord& other) {
  const auto& parameters = failure.task.info->parameters;
  const std::string group = protocol::group_of(failure.result.name);
  const bool chooses_path = (group == "scan" || group == "reduce") && !parameters.contains("path");
  const bool is_scaled = other.kind == "simulator" && parameters.contains("n");
  return other.api == failure.task.target->device.api && !chooses_path && !is_scaled;
}

Comparison compare(const Outcome& failure, const Outcomes& all) {
  Comparison found;
  for (const Outcome* other : all) {
    const protocol::DeviceRecord& other_device = other->task.target->device;
    const bool same_device = other->task.target == failure.task.target;
    if (same_device && is_raw(*other) && rests_on(failure, *other)) {
      found.passing_raw_cases += has_passed(*other) ? 1 : 0;
      if (other->result.status == Status::known)
        found.listed_raw_defects.insert(protocol::topic_of(other->result.name));
    }
    if (other->result.name != failure.result.name) continue;
    if (other->task.suite->binding != failure.task.suite->binding) {
      if (same_device && has_passed(*other)) found.passing_bindings.insert(other->task.suite->binding);
    } else if (has_passed(*other)) {
      found.passing_devices.insert(other_device.id);
      found.passes_on_same_api |= runs_same_code(failure, other_device);
    } else if (is_failure(other->result.status) && signature(*other) == signature(failure)) {
      found.failing_drivers.insert(other_device.driver_name);
    }
  }
  return found;
}

void add_evidence(Finding& finding, const Comparison& found) {
  const auto add = [&](std::string_view text, const std::set<std::string>& names) {
    if (!names.empty()) finding.evidence.push_back(fmt::format("{} {}", text, fmt::join(names, ", ")));
  };
  add("on the same device it passes through", found.passing_bindings);
  add("through the same binding it passes on", found.passing_devices);
  if (found.failing_drivers.size() > 1) add("it fails in the same way on the drivers", found.failing_drivers);
  add("it rests on calls with a listed defect:", found.listed_raw_defects);
  if (found.passing_raw_cases > 0) {
    finding.evidence.push_back(fmt::format("raw driver cases that it rests on pass: {}", found.passing_raw_cases));
  }
}

// A binding that imported at first may load an optional package only when a feature is used.
bool lacks_module(const Outcome& failure) {
  return failure.result.symptom == Symptom::error && failure.result.message.starts_with("ModuleNotFoundError: ");
}

Blame judge(const Outcome& failure, const Comparison& found) {
  if (failure.result.status == Status::flaky) return Blame::unknown;
  // The ledger counts what the binding holds, and a simulator sees what its kernels do.
  if (failure.result.symptom == Symptom::leak || failure.result.symptom == Symptom::bad_access) return Blame::binding;
  if (!found.passing_bindings.empty()) return found.listed_raw_defects.empty() ? Blame::binding : Blame::unknown;
  if (found.failing_drivers.size() > 1) return found.passing_devices.empty() ? Blame::binding : Blame::unknown;
  return found.passes_on_same_api ? Blame::driver : Blame::unknown;
}

}  // namespace

bool rests_on(const Outcome& other, const Outcome& raw) {
  return supervisor::matches_any(raw.task.info->explains, other.result.name);
}

std::string driver_advice(const protocol::DeviceRecord& device) {
  return fmt::format(
      "try a newer driver than {}, or report this to its makers; to accept it meanwhile, write it down "
      "with --write-expect FILE and pass --expect FILE",
      device.driver);
}

void weigh(Finding& finding, const Outcomes& all) {
  const Outcome& failure = *finding.failures.front();
  const Comparison found = compare(failure, all);
  add_evidence(finding, found);
  finding.blame = judge(failure, found);
  if (is_starved(failure)) {
    finding.blame = Blame::environment;
    finding.evidence.emplace_back(
        "the worker was killed from outside, as the kernel does when the host's memory is out");
    finding.advice = "free some memory, or use --memory-budget or fewer --jobs";
  } else if (lacks_module(failure)) {
    finding.blame = Blame::environment;
    finding.advice = "install what the error names for the same Python, or name another with --python";
  } else if (finding.blame == Blame::driver) {
    finding.advice = driver_advice(failure.task.target->device);
  } else if (finding.blame == Blame::binding) {
    finding.advice =
        fmt::format("look for the fault in the {} binding, or in the case's own code", failure.task.suite->binding);
  } else if (failure.result.status == Status::flaky) {
    finding.advice = "run it many times; look for a race, for other programs on the device, or for failing hardware";
  } else {
    finding.advice = "run it on a second driver too (PoCL needs no GPU), which tells the driver from the binding";
  }
}

}  // namespace gpuassay::diagnosis
