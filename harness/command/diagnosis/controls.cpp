#include "diagnosis/controls.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "diagnosis/digests.hpp"
#include "diagnosis/excuses.hpp"
#include "diagnosis/programs.hpp"
#include "diagnosis/similarity.hpp"
#include "diagnosis/triage.hpp"
#include "supervisor/attempt.hpp"
#include "supervisor/plan.hpp"
#include "support/patterns.hpp"

namespace gpuassay::diagnosis {
namespace {

using supervisor::Outcome;
using supervisor::Task;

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
  const auto large = std::ranges::max_element(investigation.own_cases, {}, [](const Task& task) {
    return task.info->control == Control::room ? task.info->needs_bytes : 0;
  });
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
    const Outcome*& least =
        smallest[{{outcome.task.target, outcome.task.suite->binding}, signature(outcome) + topic_of(outcome)}];
    if (least == nullptr || outcome.task.info->needs_bytes < least->task.info->needs_bytes) least = &outcome;
  }
  for (const auto& [kind, outcome] : smallest) {
    leads.emplace(outcome->task.target, outcome->result.name);
  }
  return leads;
}

// Raw cases have their own sizes, whatever --size says.
std::vector<Outcome> run_controls(const Investigation& investigation, const std::vector<Task>& tasks) {
  supervisor::Settings settings = investigation.settings;
  if (!tasks.empty() && is_raw(tasks.front().info->layer)) settings.size.reset();
  supervisor::FirstPass pass = run_tasks(tasks, settings, investigation.jobs, [&](Outcome& outcome) {
    settle_status(investigation.defects, settings, outcome);
  });
  settle_statuses(investigation, settings, pass);
  return std::move(pass.outcomes);
}

// Every case rests on transfers. But the large ones take most of the time, and say nothing of a small failure.
bool bears_on(const protocol::CaseInfo& raw, const Outcome& failure, const supervisor::Settings& settings) {
  constexpr std::size_t small_need = 16 * MiB;
  const bool explains_all = std::ranges::count(raw.explains, "*") > 0;
  const bool is_of_its_scale = raw.needs_bytes <= std::max(small_need, 8 * need_of(failure.task, settings.size));
  return (is_of_its_scale || failure.task.info->exclusive || !explains_all) &&
         support::matches_any(raw.explains, failure.result.name);
}

// Any raw case that fails with the same status, or at its exit too, accounts for such a failure.
bool may_have_any_root(const Outcome& failure, const std::vector<Outcome>& raw) {
  const protocol::Result& result = failure.result;
  // Other programs have been built by now, so one that is refused says nothing of the user's.
  const bool is_refused = result.fault.call == "clBuildProgram" || result.fault.call == "nvrtcCompileProgram";
  if (failure.task.suite->is_users && is_refused) return false;
  const bool is_telling = !result.fault.driver_status.empty() || result.symptom == protocol::Symptom::crash_at_exit;
  return is_telling && std::ranges::none_of(raw, [&](const Outcome& one) {
           return one.task.target == failure.task.target && is_failure(one.result.status) &&
                  one.result.symptom == result.symptom && one.result.fault.driver_status == result.fault.driver_status;
         });
}

}  // namespace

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

void doubt_overruns(const Investigation& investigation, std::vector<Outcome>& outcomes) {
  std::set<const supervisor::Target*> targets;
  for (const Outcome& outcome : outcomes) {
    if (is_overrun(outcome.result)) targets.insert(outcome.task.target);
  }
  std::vector<Task> tasks = assign_targets(investigation.own_cases, {targets.begin(), targets.end()});
  std::erase_if(tasks, [](const Task& task) { return task.info->control != Control::guards; });
  for (const Outcome& control : run_controls(investigation, tasks)) {
    if (!is_failure(control.result.status)) continue;
    for (Outcome& outcome : outcomes) {
      if (outcome.task.target == control.task.target && is_overrun(outcome.result))
        outcome.result.fault.program.clear();
    }
  }
}

std::vector<Outcome> gather_controls(const Investigation& investigation, const std::vector<Outcome>& outcomes) {
  std::map<const supervisor::Target*, Outcomes> failures;
  std::set<Place> planned;
  for (const Outcome& outcome : outcomes) {
    if (outcome.task.suite->binding == record::own_binding) planned.emplace(outcome.task.target, outcome.result.name);
    if (!is_raw(outcome) && needs_controls(outcome)) failures[outcome.task.target].push_back(&outcome);
  }
  const std::set<Place> leads = find_leads(outcomes);
  std::vector<Task> bearing;
  std::vector<Task> others;
  std::vector<Task> twins;
  for (const auto& [target, own] : failures) {
    for (const Task& task : assign_targets(investigation.own_cases, {target})) {
      const protocol::CaseInfo& info = *task.info;
      if (planned.contains({target, info.name})) continue;
      if (!is_raw(info.layer) && leads.contains({target, info.name})) twins.push_back(task);
      if (info.tier != protocol::Tier::quick || (info.layer != Layer::driver && info.layer != Layer::compiler))
        continue;
      if (std::ranges::any_of(own, [&](const Outcome* one) { return bears_on(info, *one, investigation.settings); })) {
        bearing.push_back(task);
      } else if (info.layer == Layer::driver) {
        others.push_back(task);
      }
    }
  }
  std::vector<Outcome> controls = run_controls(investigation, bearing);
  std::erase_if(others, [&](const Task& task) {
    const auto is_open = [&](const Outcome* failure) { return may_have_any_root(*failure, controls); };
    return std::ranges::none_of(failures.at(task.target), is_open);
  });
  std::ranges::move(run_controls(investigation, others), std::back_inserter(controls));
  std::ranges::move(run_controls(investigation, twins), std::back_inserter(controls));
  return controls;
}

}  // namespace gpuassay::diagnosis
