#include "diagnosis/investigation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "diagnosis/blame.hpp"
#include "diagnosis/controls.hpp"
#include "diagnosis/excuses.hpp"
#include "diagnosis/findings.hpp"
#include "diagnosis/health.hpp"
#include "diagnosis/programs.hpp"
#include "diagnosis/triage.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

using supervisor::Outcome;

constexpr std::size_t findings_shrunk = 4;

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
  add_reproducers(findings, pass.outcomes, settings, jobs);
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
             .evidence = {"with --strict, a listed defect that passes fails the run"},
             .advice = "if this version fixes the defect, say so in its entry; otherwise find out why the case no "
                       "longer shows it",
             .rerun = rerun_command(settings, first),
             .results = results});
  }
}

}  // namespace gpuassay::diagnosis
