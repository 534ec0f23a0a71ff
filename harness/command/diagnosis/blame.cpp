#include "diagnosis/blame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace gpuassay::diagnosis {
namespace {

using protocol::Obstacle;
using protocol::Status;
using protocol::Symptom;
using record::Blame;

struct Rule {
  bool (*holds)(const Evidence&);
  Blame blame;
  const char* advice = "";
  const char* reason = "";
};

constexpr const char* change_driver =
    "try a newer {culprit}, or report this to its makers; to accept it meanwhile, write it down with "
    "--write-expect FILE and pass --expect FILE";
constexpr const char* search_binding = "look for the fault in the {binding} binding, or in the case's own code";
constexpr const char* mend_program = "correct your kernel or case, as the cause and the evidence say";
constexpr const char* compiler_rule =
    "A compiler builds a program, or refuses it with a log (clBuildProgram, nvrtcCompileProgram).";

// For a case that states no rule, by symptom.
constexpr std::array plain_rules{"",
                                 "Every result must match the case's reference.",
                                 "A valid call must succeed, and a refusal must be the one that the case expects.",
                                 "Device memory must be given back when its last owner goes.",
                                 "A kernel must stay inside its buffers, and must not race.",
                                 "No valid call may end the process.",
                                 "A process must be able to exit cleanly, whatever objects are alive.",
                                 "Work that is valid must come to an end."};

// The first rule that holds decides.
// clang-format off
#define WHEN(condition) []([[maybe_unused]] const Evidence& it) { return condition; }
constexpr auto rules = std::to_array<Rule>({
    {WHEN(it.stage == Stage::listing_devices), Blame::driver, "",
     "no other driver was loaded, and it was only asked for its devices"},
    {WHEN(it.stage == Stage::importing && !it.is_installed), Blame::environment},
    {WHEN(it.stage == Stage::importing), Blame::binding},
    {is_hardware_fault, Blame::hardware, replace_card},
    {WHEN(!it.fault.program.empty()), Blame::program, mend_program},
    {WHEN(it.fault.obstacle == Obstacle::throttled), Blame::environment, "check the card's cooling and its power limit"},
    {WHEN(it.stage == Stage::meeting_floor), Blame::unknown, "run it again with nothing else on the device or the host"},
    // No driver or binding does this to itself.
    {WHEN(it.fault.signal == "SIGKILL"), Blame::environment, "free some of the host's memory, or use a smaller --memory-budget",
     "the worker was killed from outside, as the kernel does when the host's memory is out"},
    {WHEN(it.fault.obstacle == Obstacle::watchdog), Blame::environment,
     "use a card that drives no display, or turn its watchdog off", "a display's watchdog ended the kernel"},
    // A driver may refuse memory or a context at any time. If another binding gets them, this one asks for more.
    {WHEN(it.fault.obstacle == Obstacle::no_memory && it.passing_bindings.empty()), Blame::environment,
     "see whether another program holds the device or its memory, or use a smaller --memory-budget"},
    {WHEN(it.fault.obstacle == Obstacle::no_device && it.passing_bindings.empty()), Blame::environment,
     "see whether another program holds the device, as it can in exclusive mode, and whether this user may open it",
     "the device could not be opened, though no other worker of this run had it"},
    {WHEN(it.fault.exception.ends_with("OutOfMemory") && it.fault.call.empty()), Blame::binding, search_binding,
     "the runtime refused the memory itself, and did not ask the driver"},
    {is_drivers_fault, Blame::driver, change_driver},
    {WHEN(is_compiler_crash(it.symptom, it.fault) && it.status != Status::flaky), Blame::driver, change_driver,
     "the worker died inside the driver's compiler"},
    // A binding that imported at first may load an optional package only when a feature is used.
    {WHEN(it.symptom == Symptom::error && it.fault.exception == "ModuleNotFoundError"), Blame::environment,
     "install what the error names for the same Python, or name another with --python"},
    {WHEN(it.status == Status::flaky), Blame::unknown,
     "run it many times; look for a race, for other programs on the device, or for failing hardware"},
    // The ledger counts what the binding holds, and a simulator sees what its kernels do.
    {WHEN(it.symptom == Symptom::leak || it.symptom == Symptom::bad_access), Blame::binding, search_binding},
    {WHEN(it.is_bindings_own && !it.listed_raw_defects.empty() && it.symptom == Symptom::wrong_data), Blame::driver, change_driver},
    {WHEN(it.is_bindings_own), Blame::binding, search_binding, "no raw case that it rests on fails in the same way"},
    {WHEN(!it.passing_bindings.empty() && it.listed_raw_defects.empty()), Blame::binding, search_binding},
    {WHEN(it.is_users_case && it.uses_own_runtime && it.failing_drivers.size() > 1 && it.passing_devices.empty()),
     Blame::program, "look for the fault in your kernel, or in what the case expects of it"},
    {WHEN(it.failing_drivers.size() > 1 && it.passing_devices.empty()), Blame::binding, search_binding},
    {WHEN(it.is_users_case && !it.passing_devices.empty()), Blame::unknown,
     "check that the case asks for no more than the specification promises, and that its kernel's behaviour is defined",
     "drivers may differ, so a case that states no rule is no proof against one"},
    {WHEN(it.failing_drivers.size() <= 1 && it.same_code_passes), Blame::driver, change_driver},
    {WHEN(it.has_tried_other_driver), Blame::unknown,
     "another driver has not settled it, so report this finding to the makers of gpuassay, or of the case"},
    {WHEN(it.is_cuda), Blame::unknown,
     "put `compute-sanitizer --target-processes all` before gpuassay in the rerun, to see whether a kernel is at fault"},
    {WHEN(it.is_users_case), Blame::unknown,
     "run it on Oclgrind too, which needs no GPU, and gives the line of a kernel's race or stray access"},
    {WHEN(true), Blame::unknown, "run it on a second driver too (PoCL needs no GPU), which tells the driver from the binding"}});
// clang-format on

std::string choose_rule(const Evidence& evidence) {
  if (evidence.stage != Stage::raw_case && evidence.stage != Stage::binding_case) return "";
  if (!evidence.fault.program.empty() && evidence.symptom != Symptom::leak)
    return evidence.symptom == Symptom::error ? "" : plain_rules.at(static_cast<std::size_t>(Symptom::bad_access));
  if (is_compiler_crash(evidence.symptom, evidence.fault)) return compiler_rule;
  return evidence.rule.empty() ? plain_rules.at(static_cast<std::size_t>(evidence.symptom)) : evidence.rule;
}

}  // namespace

bool is_compiler_crash(Symptom symptom, const protocol::Fault& fault) {
  constexpr std::array calls{"clBuildProgram", "clCompileProgram", "clLinkProgram", "nvrtcCompileProgram"};
  return symptom == Symptom::crash && std::ranges::count(calls, fault.call) > 0;
}

bool is_like_card(const protocol::DeviceRecord& one, const protocol::DeviceRecord& other) {
  return one.is_gpu() && one.name == other.name && one.driver == other.driver && one.hardware != other.hardware;
}

bool is_hardware_fault(const Evidence& evidence) {
  // A driver's race may fail now and then on any card, so another card's pass counts only against a steady failure.
  const bool is_steady =
      evidence.stage == Stage::raw_case && evidence.status == Status::fail && evidence.symptom == Symptom::wrong_data;
  return !evidence.fault.hardware.empty() || (is_steady && !evidence.like_cards.empty());
}

bool is_drivers_fault(const Evidence& evidence) {
  return evidence.stage == Stage::raw_case && evidence.status != Status::flaky &&
         evidence.symptom != Symptom::bad_access && evidence.fault.signal != "SIGKILL" &&
         evidence.fault.obstacle == Obstacle::none && evidence.fault.program.empty();
}

void assign_blame(const Evidence& evidence, record::Finding& finding) {
  const auto add = [&](std::string_view text, const std::set<std::string>& names) {
    if (!names.empty()) finding.evidence.push_back(fmt::format("{} {}", text, fmt::join(names, ", ")));
  };
  if (!evidence.fault.hardware.empty()) finding.evidence.push_back(evidence.fault.hardware);
  if (!evidence.fault.program.empty()) finding.evidence.push_back(evidence.fault.program);
  add("it passes on like cards under the same driver:", evidence.like_cards);
  add("on the same device it passes through", evidence.passing_bindings);
  add("through the same binding it passes on", evidence.passing_devices);
  if (evidence.failing_drivers.size() > 1) add("it fails in the same way on the drivers", evidence.failing_drivers);
  add("it rests on calls with a listed defect:", evidence.listed_raw_defects);
  if (evidence.passing_raw_cases > 0)
    finding.evidence.push_back(fmt::format("raw driver cases that it rests on pass: {}", evidence.passing_raw_cases));

  const Rule& rule = *std::ranges::find_if(rules, [&](const Rule& one) { return one.holds(evidence); });
  finding.blame = rule.blame;
  finding.call = evidence.fault.call;
  if (finding.blame != Blame::environment) finding.rule = choose_rule(evidence);
  if (*rule.reason != '\0') finding.evidence.emplace_back(rule.reason);
  if (!finding.advice.empty()) return;
  finding.advice = fmt::format(fmt::runtime(rule.advice),
                               fmt::arg("culprit", evidence.compiler.empty() ? "driver than " + evidence.driver
                                                                             : "compiler than " + evidence.compiler),
                               fmt::arg("binding", evidence.binding));
}

}  // namespace gpuassay::diagnosis
