#include "diagnosis/investigation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "diagnosis/blame.hpp"
#include "diagnosis/digests.hpp"
#include "diagnosis/excuses.hpp"
#include "diagnosis/findings.hpp"
#include "diagnosis/health.hpp"
#include "diagnosis/programs.hpp"
#include "diagnosis/similarity.hpp"
#include "diagnosis/triage.hpp"
#include "supervisor/attempt.hpp"
#include "supervisor/plan.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

using supervisor::Outcome;
using supervisor::Task;

constexpr std::size_t findings_shrunk = 4;

// Where other programs are known to hold the device, or the case needs much, a refusal of memory is believed.
bool pleads_shortage_for_little(const Outcome& outcome, const supervisor::Settings& settings, std::size_t much) {
  const protocol::Fault& fault = outcome.result.fault;
  const bool was_refused =
      outcome.result.status == protocol::Status::fail || outcome.result.status == protocol::Status::no_room;
  const bool is_crowded = outcome.task.target->device.is_shared() && is_tight(outcome.task, settings.size);
  return was_refused && fault.obstacle == protocol::Obstacle::no_memory && !is_crowded &&
         !outcome.task.info->exclusive && fault.call != "clCreateContext" && fault.call != "cuDevicePrimaryCtxRetain" &&
         4 * need_of(outcome.task, settings.size) < much;
}

// A driver may also say that memory is out when something else is wrong. It is not out if far more can be had now.
void doubt_shortages(const Investigation& investigation, std::vector<Outcome>& outcomes) {
  const auto large = std::ranges::find(investigation.own_cases, "driver/write_and_read/67108864",
                                       [](const Task& task) { return task.info->name; });
  if (large == investigation.own_cases.end()) return;
  std::map<const supervisor::Target*, bool> has_room;
  for (Outcome& outcome : outcomes) {
    if (!pleads_shortage_for_little(outcome, investigation.settings, large->info->needs_bytes)) continue;
    const supervisor::Target* target = outcome.task.target;
    if (!has_room.contains(target)) {
      const supervisor::Settings plain{.timeout_seconds = investigation.settings.timeout_seconds};
      const std::vector<Outcome> tried = supervisor::attempt({{large->suite, target, large->info}}, plain).outcomes;
      has_room[target] = !tried.empty() && has_passed(tried[0]);
    }
    if (!has_room[target]) continue;
    outcome.result.status = protocol::Status::fail;
    outcome.result.symptom = protocol::Symptom::error;
    outcome.result.fault.obstacle = protocol::Obstacle::none;
  }
}

void settle_statuses(const Investigation& investigation, const supervisor::Settings& settings,
                     supervisor::FirstPass& pass) {
  // Tracing can move a failure to a case that had passed, and which may be listed.
  const auto apply_list = [&] {
    for (Outcome& outcome : pass.outcomes) {
      settle_status(investigation.defects, settings, outcome);
    }
  };
  trace_bad_exits(pass, settings);
  apply_list();
  doubt_shortages(investigation, pass.outcomes);
  apply_list();
  confirm_failures(pass.outcomes, settings);
  compare_digests(pass.outcomes);
  apply_list();
}

bool needs_controls(const Outcome& outcome) {
  return is_failure(outcome.result.status) && outcome.result.fault.program.empty();
}

using Place = std::pair<const supervisor::Target*, std::string>;

// The failures that can come to lead a finding: those that were run again, and the smallest of each kind.
std::set<Place> find_leads(const std::vector<Outcome>& outcomes) {
  std::set<Place> leads;
  std::map<std::pair<Place, std::string>, const Outcome*> smallest;
  for (const Outcome& outcome : outcomes) {
    if (!needs_controls(outcome)) continue;
    if (!outcome.evidence.empty()) leads.emplace(outcome.task.target, outcome.result.name);
    const Outcome*& least = smallest[{{outcome.task.target, outcome.task.suite->binding},
                                      signature(outcome) + protocol::topic_of(outcome.result.name)}];
    if (least == nullptr || outcome.task.info->needs_bytes < least->task.info->needs_bytes) least = &outcome;
  }
  for (const auto& [kind, outcome] : smallest) {
    leads.emplace(outcome->task.target, outcome->result.name);
  }
  return leads;
}

std::vector<Outcome> run_controls(const Investigation& investigation, const std::vector<Task>& tasks,
                                  const supervisor::Settings& settings) {
  supervisor::FirstPass pass = run_tasks(tasks, settings, investigation.jobs, [&](Outcome& outcome) {
    settle_status(investigation.defects, settings, outcome);
  });
  settle_statuses(investigation, settings, pass);
  return std::move(pass.outcomes);
}

// Overwritten guards speak against a user's kernel only where the driver fills them, and keeps a launch in its place.
void doubt_overruns(const Investigation& investigation, std::vector<Outcome>& outcomes) {
  const std::vector<std::string> under_guards{"driver/fill/1024/1001", "driver/read_at_offset/1024/1001",
                                              "driver/sub_buffer/none/4096", "driver/launch/3/256"};
  std::set<const supervisor::Target*> targets;
  for (const Outcome& outcome : outcomes) {
    if (is_overrun(outcome.result)) targets.insert(outcome.task.target);
  }
  std::vector<Task> tasks = assign_targets(investigation.own_cases, {targets.begin(), targets.end()});
  std::erase_if(tasks, [&](const Task& task) { return !support::matches_any(under_guards, task.info->name); });
  supervisor::Settings own_sizes = investigation.settings;
  own_sizes.size.reset();
  for (const Outcome& control : run_controls(investigation, tasks, own_sizes)) {
    if (!is_failure(control.result.status)) continue;
    for (Outcome& outcome : outcomes) {
      if (outcome.task.target == control.task.target && is_overrun(outcome.result))
        outcome.result.fault.program.clear();
    }
  }
}

std::vector<Outcome> gather_controls(const Investigation& investigation, const std::vector<Outcome>& outcomes) {
  std::set<const supervisor::Target*> troubled;
  std::set<Place> planned;
  for (const Outcome& outcome : outcomes) {
    if (outcome.task.suite->binding == record::own_binding) planned.emplace(outcome.task.target, outcome.result.name);
    if (!is_raw(outcome) && needs_controls(outcome)) troubled.insert(outcome.task.target);
  }
  const auto underlies_failure = [&](const Task& raw) {
    return std::ranges::any_of(outcomes, [&](const Outcome& one) {
      return one.task.target == raw.target && is_failure(one.result.status) &&
             support::matches_any(raw.info->explains, one.result.name);
    });
  };
  const std::set<Place> leads = find_leads(outcomes);
  std::vector<Task> raw;
  std::vector<Task> twins;
  for (const Task& task : assign_targets(investigation.own_cases, {troubled.begin(), troubled.end()})) {
    const Place place{task.target, task.info->name};
    if (planned.contains(place)) continue;
    const std::string& name = task.info->name;
    const bool is_control = name.starts_with("driver/") || (name.starts_with("math/") && underlies_failure(task));
    if (is_control && task.info->tier == protocol::Tier::quick) raw.push_back(task);
    if (!protocol::is_raw_case(task.info->name) && leads.contains(place)) twins.push_back(task);
  }
  supervisor::Settings own_sizes = investigation.settings;
  own_sizes.size.reset();
  std::vector<Outcome> controls = run_controls(investigation, raw, own_sizes);
  for (Outcome& twin : run_controls(investigation, twins, investigation.settings)) {
    controls.push_back(std::move(twin));
  }
  return controls;
}

// One finding for each floor that is missed.
void apply_floors(const Investigation& investigation, std::vector<Outcome>& outcomes,
                  std::vector<record::Finding>& findings) {
  for (const Floor& floor : investigation.floors) {
    record::Finding finding;
    const std::optional<std::size_t> idle = floor.fail_if_idle(outcomes);
    if (idle) finding.advice = "give --floor a pattern for measurements that have a rate on this device";
    for (std::size_t index = 0; index < outcomes.size(); ++index) {
      if (index != idle && !floor.fail_if_under(outcomes[index])) continue;
      settle_status(investigation.defects, investigation.settings, outcomes[index]);
      if (is_failure(outcomes[index].result.status)) finding.results.push_back(index);
    }
    if (finding.results.empty()) continue;
    const Outcome& first = outcomes[finding.results.front()];
    finding.cause = first.result.message;
    finding.rerun = fmt::format("{} --floor {}", investigation.rerun_command(investigation.settings, first),
                                support::shell_quoted(floor.text()));
    assign_blame({.stage = Stage::meeting_floor, .fault = first.result.fault}, finding);
    findings.push_back(std::move(finding));
  }
}

}  // namespace

void Investigation::conduct(supervisor::FirstPass& pass, record::Run& run) const {
  settle_statuses(*this, settings, pass);
  doubt_overruns(*this, pass.outcomes);
  find_faulty_programs(pass.outcomes);
  std::vector<record::Finding> findings = diagnose(pass.outcomes, gather_controls(*this, pass.outcomes));
  for (std::size_t index = 0; index < findings.size(); ++index) {
    record::Finding& finding = findings[index];
    const Outcome& lead = pass.outcomes[finding.results.front()];
    std::ranges::copy(defects.find_near_misses(lead), std::back_inserter(finding.evidence));
    if (const std::string fix = defects.find_fix(lead); !fix.empty())
      finding.advice = fmt::format("use {} or later, which fixes this", fix);
    if (lead.result.fault.obstacle == protocol::Obstacle::no_memory)
      finding.evidence.push_back("it " + describe_room(lead.task, settings));
    supervisor::Settings smallest = settings;
    if (const auto shrunk = index < findings_shrunk ? shrink(lead, settings) : std::nullopt) {
      smallest.size = shrunk->size;
      const std::string edge = shrunk->is_edge ? fmt::format(" but not at {}", shrunk->size - 1) : "";
      finding.evidence.push_back(fmt::format("it still fails at n = {}{}: {}", shrunk->size, edge, shrunk->message));
    }
    finding.rerun = rerun_command(smallest, lead);
  }
  add_reproducers(findings, pass.outcomes, settings);
  apply_floors(*this, pass.outcomes, findings);
  run.wrong_results = defects.find_wrong_results(pass.outcomes);
  for (const Outcome& outcome : pass.outcomes) {
    add_outcome(run, outcome);
  }
  const auto rerun = [&](std::size_t index) { return rerun_command(settings, pass.outcomes[index]); };
  std::ranges::move(find_warnings(run, rerun), std::back_inserter(findings));
  for (record::Finding& finding : findings) {
    run.add(std::move(finding));
  }
}

void Investigation::fail_fixed(const std::vector<Outcome>& outcomes, record::Run& run) const {
  std::map<std::string, std::vector<std::size_t>> by_defect;
  for (std::size_t index = 0; index < outcomes.size(); ++index) {
    if (outcomes[index].result.status == protocol::Status::fixed)
      by_defect[outcomes[index].result.message].push_back(index);
  }
  for (const auto& [message, results] : by_defect) {
    const Outcome& first = outcomes[results.front()];
    run.add({.cause = first.result.name + " " + support::first_line(message, cause_bytes),
             .blame = "unknown",
             .evidence = {"with --strict, a listed defect that passes fails the run"},
             .advice = "if this version fixes the defect, say so in its entry; otherwise find out why the case no "
                       "longer shows it",
             .rerun = rerun_command(settings, first),
             .results = results});
  }
}

}  // namespace gpuassay::diagnosis
