#include "diagnosis/investigation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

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
  apply_list();
}

std::vector<Outcome> call_witnesses(const Investigation& investigation, const std::vector<Outcome>& outcomes) {
  std::set<const supervisor::Target*> troubled;
  std::set<std::pair<const supervisor::Target*, std::string>> planned;
  for (const Outcome& outcome : outcomes) {
    if (is_raw(outcome)) planned.emplace(outcome.task.target, outcome.result.name);
    if (!is_raw(outcome) && is_failure(outcome.result.status)) troubled.insert(outcome.task.target);
  }
  std::vector<Task> tasks = assign_targets(investigation.raw_cases, {troubled.begin(), troubled.end()});
  std::erase_if(tasks, [&](const Task& task) { return planned.contains({task.target, task.info->name}); });
  supervisor::Settings settings = investigation.settings;
  settings.size.reset();
  supervisor::FirstPass pass = run_tasks(tasks, settings, investigation.jobs,
                                         [&](Outcome& outcome) { apply_defects(investigation.defects, outcome); });
  trace_bad_exits(pass, settings);
  return std::move(pass.outcomes);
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
