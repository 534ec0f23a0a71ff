#include "diagnosis/investigation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "diagnosis/digests.hpp"
#include "diagnosis/signs.hpp"
#include "diagnosis/triage.hpp"
#include "supervisor/plan.hpp"

namespace gpuassay::diagnosis {
namespace {

using supervisor::Outcome;
using supervisor::Task;

constexpr std::size_t findings_shrunk = 4;

void settle_statuses(const Investigation& investigation, supervisor::FirstPass& pass) {
  // Tracing can move a failure to a case that had passed, and which may be listed.
  const auto apply_list = [&] {
    for (Outcome& outcome : pass.outcomes) {
      apply_defects(investigation.defects, outcome);
    }
  };
  trace_bad_exits(pass, investigation.settings);
  apply_list();
  confirm_failures(pass.outcomes, investigation.settings);
  compare_digests(pass.outcomes);
  apply_list();
}

using Place = std::pair<const supervisor::Target*, std::string>;

// The failures that can come to lead a finding: those that were run again, and the smallest of each kind.
std::set<Place> find_leads(const std::vector<Outcome>& outcomes) {
  std::set<Place> leads;
  std::map<std::pair<Place, std::string>, const Outcome*> smallest;
  for (const Outcome& outcome : outcomes) {
    if (!is_failure(outcome.result.status)) continue;
    if (!outcome.evidence.empty()) leads.emplace(outcome.task.target, outcome.result.name);
    const Outcome*& least = smallest[{{outcome.task.target, outcome.task.suite->binding}, signature(outcome)}];
    if (least == nullptr || outcome.task.info->needs_bytes < least->task.info->needs_bytes) least = &outcome;
  }
  for (const auto& [kind, outcome] : smallest) {
    leads.emplace(outcome->task.target, outcome->result.name);
  }
  return leads;
}

std::vector<Outcome> run_witnesses(const Investigation& investigation, const std::vector<Task>& tasks,
                                   const supervisor::Settings& settings) {
  supervisor::FirstPass pass = run_tasks(tasks, settings, investigation.jobs,
                                         [&](Outcome& outcome) { apply_defects(investigation.defects, outcome); });
  trace_bad_exits(pass, settings);
  return std::move(pass.outcomes);
}

std::vector<Outcome> call_witnesses(const Investigation& investigation, const std::vector<Outcome>& outcomes) {
  std::set<const supervisor::Target*> troubled;
  std::set<Place> planned;
  for (const Outcome& outcome : outcomes) {
    if (outcome.task.suite->binding == "cpp") planned.emplace(outcome.task.target, outcome.result.name);
    if (!is_raw(outcome) && is_failure(outcome.result.status)) troubled.insert(outcome.task.target);
  }
  const std::set<Place> leads = find_leads(outcomes);
  std::vector<Task> raw;
  std::vector<Task> twins;
  for (const Task& task : assign_targets(investigation.own_cases, {troubled.begin(), troubled.end()})) {
    const Place place{task.target, task.info->name};
    if (planned.contains(place)) continue;
    if (protocol::is_raw_case(task.info->name) && task.info->tier == protocol::Tier::quick) raw.push_back(task);
    if (!protocol::is_raw_case(task.info->name) && leads.contains(place)) twins.push_back(task);
  }
  supervisor::Settings own_sizes = investigation.settings;
  own_sizes.size.reset();
  std::vector<Outcome> witnesses = run_witnesses(investigation, raw, own_sizes);
  for (Outcome& twin : run_witnesses(investigation, twins, investigation.settings)) {
    witnesses.push_back(std::move(twin));
  }
  return witnesses;
}

}  // namespace

std::vector<Finding> Investigation::conduct(supervisor::FirstPass& pass) const {
  settle_statuses(*this, pass);
  std::vector<Finding> findings = diagnose(pass.outcomes, call_witnesses(*this, pass.outcomes));
  for (std::size_t index = 0; index < findings.size(); ++index) {
    Finding& finding = findings[index];
    const Outcome& lead = *finding.failures.front();
    supervisor::Settings smallest = settings;
    if (const auto shrunk = index < findings_shrunk ? shrink(lead, settings) : std::nullopt) {
      smallest.size = shrunk->size;
      const std::string edge = shrunk->is_edge ? fmt::format(" but not at {}", shrunk->size - 1) : "";
      finding.evidence.push_back(fmt::format("it still fails at n = {}{}: {}", shrunk->size, edge, shrunk->message));
    }
    finding.rerun = rerun_command(smallest, lead);
  }
  return findings;
}

}  // namespace gpuassay::diagnosis
