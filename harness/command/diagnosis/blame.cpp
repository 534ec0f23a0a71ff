#include "diagnosis/blame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace gpuassay::diagnosis {
namespace {

using protocol::Status;
using protocol::Symptom;

struct Rule {
  bool (*holds)(const Evidence&);
  const char* blame;
  const char* advice = "";
  const char* reason = "";
};

constexpr const char* change_driver =
    "try a newer driver than {driver}, or report this to its makers; to accept it meanwhile, write it down with "
    "--write-expect FILE and pass --expect FILE";
constexpr const char* search_binding = "look for the fault in the {binding} binding, or in the case's own code";
constexpr const char* try_second_driver =
    "run it on a second driver too (PoCL needs no GPU), which tells the driver from the binding";

// The first rule that holds decides.
// clang-format off
#define WHEN(condition) []([[maybe_unused]] const Evidence& it) { return condition; }
constexpr auto rules = std::to_array<Rule>({
    {WHEN(it.stage == Stage::listing_devices), "driver", "",
     "no other driver was loaded, and it was only asked for its devices"},
    {WHEN(it.stage == Stage::importing && !it.is_installed), "environment"},
    {WHEN(it.stage == Stage::importing), "binding"},
    {WHEN(it.stage == Stage::meeting_floor), "unknown", "run it again with nothing else on the device or the host",
     "its result was right"},
    // No driver or binding does this to itself.
    {WHEN(it.fault.signal == "SIGKILL"), "environment", "free some memory, or use --memory-budget or fewer --jobs",
     "the worker was killed from outside, as the kernel does when the host's memory is out"},
    {is_drivers_fault, "driver", change_driver},
    // A binding that imported at first may load an optional package only when a feature is used.
    {WHEN(it.symptom == Symptom::error && it.fault.exception == "ModuleNotFoundError"), "environment",
     "install what the error names for the same Python, or name another with --python"},
    {WHEN(it.status == Status::flaky), "unknown",
     "run it many times; look for a race, for other programs on the device, or for failing hardware"},
    // The ledger counts what the binding holds, and a simulator sees what its kernels do.
    {WHEN(it.symptom == Symptom::leak || it.symptom == Symptom::bad_access), "binding", search_binding},
    {WHEN(!it.passing_bindings.empty() && it.listed_raw_defects.empty()), "binding", search_binding},
    {WHEN(!it.passing_bindings.empty()), "unknown", try_second_driver},
    {WHEN(it.failing_drivers.size() > 1 && it.passing_devices.empty()), "binding", search_binding},
    {WHEN(it.failing_drivers.size() <= 1 && it.same_code_passes), "driver", change_driver},
    {WHEN(true), "unknown", try_second_driver}});
// clang-format on

}  // namespace

bool is_drivers_fault(const Evidence& evidence) {
  return evidence.stage == Stage::raw_case && evidence.status != Status::flaky &&
         evidence.symptom != Symptom::bad_access && evidence.fault.signal != "SIGKILL";
}

void assign_blame(const Evidence& evidence, record::Finding& finding) {
  const auto add = [&](std::string_view text, const std::set<std::string>& names) {
    if (!names.empty()) finding.evidence.push_back(fmt::format("{} {}", text, fmt::join(names, ", ")));
  };
  add("on the same device it passes through", evidence.passing_bindings);
  add("through the same binding it passes on", evidence.passing_devices);
  if (evidence.failing_drivers.size() > 1) add("it fails in the same way on the drivers", evidence.failing_drivers);
  add("it rests on calls with a listed defect:", evidence.listed_raw_defects);
  if (evidence.passing_raw_cases > 0)
    finding.evidence.push_back(fmt::format("raw driver cases that it rests on pass: {}", evidence.passing_raw_cases));

  const Rule& rule = *std::ranges::find_if(rules, [&](const Rule& one) { return one.holds(evidence); });
  finding.blame = rule.blame;
  if (*rule.reason != '\0') finding.evidence.emplace_back(rule.reason);
  if (!finding.advice.empty()) return;
  finding.advice = fmt::format(fmt::runtime(rule.advice), fmt::arg("driver", evidence.driver),
                               fmt::arg("binding", evidence.binding));
}

}  // namespace gpuassay::diagnosis
