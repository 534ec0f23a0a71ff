#include "diagnosis/known_defects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "diagnosis/similarity.hpp"
#include "supervisor/plan.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

using protocol::Miss;
using protocol::Status;
using protocol::Symptom;
using supervisor::Outcome;
using supervisor::Task;

// Each costs a worker.
constexpr std::size_t most_witnesses = 24;
constexpr const char* no_experiment = "the experiment that would tell could not get the device";

bool covers_some(const Defect& defect, const protocol::Result& failure) {
  return std::ranges::any_of(misses_of(failure), [&](const Miss& miss) { return covers(defect, failure, miss); });
}

// An entry that takes any failure of its cases does not claim that they have one cause.
bool is_narrow(const Defect& defect) {
  return !defect.wrong.empty() || !defect.calls.empty() || !defect.statuses.empty() || !defect.signals.empty() ||
         !defect.exceptions.empty() || !defect.messages.empty();
}

void make_known(protocol::Result& result, const std::vector<std::string>& reasons) {
  result.message = fmt::format("{}\n{}", fmt::join(reasons, "; "), result.message);
  result.status = Status::known;
}

// The message would otherwise tell of a wrong element that is listed.
void leave_unlisted(Outcome& outcome, std::vector<Miss> left) {
  const std::size_t count = std::transform_reduce(left.begin(), left.end(), std::size_t{0}, std::plus(),
                                                  [](const Miss& miss) { return miss.count; });
  outcome.focus = left.front().example;
  outcome.result.message =
      fmt::format("{}; {} beside those of a listed defect", outcome.focus, support::counted(count, "wrong result"));
  outcome.result.fault.misses = std::move(left);
}

std::string describe_versions(const Stack& stack) {
  const std::string& range = stack.deciding().text();
  return stack.fixed_version().empty() ? range : range + (range.empty() ? "<" : ", <") + stack.fixed_version();
}

}  // namespace

KnownDefects::KnownDefects(std::vector<Defect> defects, std::vector<Defect> ignored, std::vector<Task> own_cases,
                           const supervisor::Settings& settings)
    : defects_(std::move(defects)),
      ignored_(std::move(ignored)),
      own_cases_(std::move(own_cases)),
      experiments_(settings) {
  std::ranges::stable_sort(own_cases_, {}, [](const Task& task) { return task.info->tier; });
}

// The raw cases that an entry names, on the failure's device.
std::vector<Task> KnownDefects::witnesses_for(const Defect& defect, const Outcome& failure) {
  std::vector<Task> named;
  std::ranges::copy_if(own_cases_, std::back_inserter(named), [&](const Task& task) {
    return is_raw(task.info->layer) && support::matches_any(defect.cases, task.info->name);
  });
  for (const std::string& name : defect.cases) {
    if (const auto info = renumbered(*failure.task.info, name))
      named.push_back({failure.task.suite, nullptr, &numbered_.try_emplace(name, *info).first->second});
  }
  named = assign_targets(named, {failure.task.target});
  named.resize(std::min(named.size(), most_witnesses));
  return named;
}

const Outcome* KnownDefects::find_failing(const Defect& defect, const std::vector<Task>& witnesses) {
  for (const Task& task : witnesses) {
    const Outcome* tried = experiments_.run(task);
    if (tried != nullptr && is_failure(tried->result.status) && find_difference(defect, tried->result).empty() &&
        covers_some(defect, tried->result) && find_failed_experiment(defect, *tried).empty())
      return tried;
  }
  return nullptr;
}

std::string KnownDefects::find_failed_experiment(const Defect& defect, const Outcome& failure) {
  if (!failure.task.info->is_reducible) return "";
  for (const Experiment experiment : defect.right_with) {
    const std::optional<bool> is_right = experiments_.is_right_with(experiment, failure);
    if (!is_right) return no_experiment;
    const std::string_view name = experiment_names.at(static_cast<std::size_t>(experiment));
    if (!*is_right) return fmt::format("that is right with {}, and this is not", name);
  }
  return "";
}

// A program's wrong elements say nothing of its cause, so it is held against the entry's own case.
std::string KnownDefects::find_doubt_of_program(const Defect& defect, const Outcome& failure) {
  const Outcome* witness = find_failing(defect, witnesses_for(defect, failure));
  if (witness == nullptr) return "its own case does not show that defect here";
  const std::optional<bool> is_witness_right = experiments_.is_right_with(Experiment::no_optimisation, *witness);
  const std::optional<bool> is_right = experiments_.is_right_with(Experiment::no_optimisation, failure);
  if (!is_witness_right || !is_right) return no_experiment;
  if (*is_witness_right != *is_right)
    return fmt::format("without optimisation its own case is {}right, and this is {}right",
                       *is_witness_right ? "" : "not ", *is_right ? "" : "not ");
  return find_failed_experiment(defect, failure);
}

// Why a failure that has the entry's case or shape may be another defect. Nothing if at least a part of it is that one.
std::string KnownDefects::find_doubt(const Defect& defect, const Outcome& failure) {
  const protocol::Result& result = failure.result;
  if (const std::string difference = find_difference(defect, result); !difference.empty())
    return "that is listed with " + difference;
  if (!has_case(defect, result)) return find_doubt_of_program(defect, failure);
  if (!covers_some(defect, result)) {
    const std::string traits = describe_traits(misses_of(result).front());
    return "that has other wrong results" + (traits.empty() ? "" : " than " + traits);
  }
  if (!is_raw(failure.task.info->layer) && is_narrow(defect) && !defect.is_occasional) {
    const std::vector<Task> witnesses = witnesses_for(defect, failure);
    if (!witnesses.empty() && find_failing(defect, witnesses) == nullptr)
      return "its raw case does not show that defect here";
  }
  return find_failed_experiment(defect, failure);
}

void KnownDefects::apply(Outcome& outcome) {
  protocol::Result& result = outcome.result;
  const bool passed = result.status == Status::pass;
  if (!is_failure(result.status) && !passed) return;
  const Setting setting = setting_of(outcome.task);
  std::vector<Miss> left = misses_of(result);
  std::vector<std::string> reasons;
  for (std::size_t index = 0; index < defects_.size() && !left.empty(); ++index) {
    const Defect& defect = defects_[index];
    const bool is_named = has_case(defect, result);
    if ((!is_named && !has_shape(defect, result)) || !holds_for(defect, setting)) continue;
    if (passed && !defect.is_occasional) {
      result.message = "passed, though listed: " + defect.reason;
      result.status = Status::fixed;
      return;
    }
    if (passed || !find_doubt(defect, outcome).empty()) continue;
    if (std::erase_if(left, [&](const Miss& miss) { return !is_named || covers(defect, result, miss); }) == 0) continue;
    outcome.listed.insert(index);
    reasons.push_back(defect.reason);
  }
  if (reasons.empty()) return;
  left.empty() ? make_known(result, reasons) : leave_unlisted(outcome, std::move(left));
}

void KnownDefects::apply(const Setting& setting, protocol::Result& failure) const {
  const auto defect = std::ranges::find_if(defects_, [&](const Defect& one) {
    return holds_for(one, setting) && has_case(one, failure) && find_difference(one, failure).empty();
  });
  if (defect != defects_.end() && is_failure(failure.status)) make_known(failure, {defect->reason});
}

bool KnownDefects::is_listed_as_breaking(const Task& task) const {
  return std::ranges::any_of(defects_, [&](const Defect& one) {
    return std::ranges::count(one.symptoms, Symptom::wrong_data) < std::ssize(one.symptoms) &&
           support::matches_any(one.cases, task.info->name) && holds_for(one, setting_of(task));
  });
}

std::vector<std::string> KnownDefects::find_avoided(const Task& task) const {
  std::vector<std::string> avoided;
  for (const Defect& defect : defects_) {
    // An array program's moves are the cases of `operators`.
    if (holds_for(defect, setting_of(task)))
      std::ranges::copy(is_array_program(task) ? defect.cases : defect.avoided, std::back_inserter(avoided));
  }
  return avoided;
}

std::vector<std::string> KnownDefects::find_near_misses(const Outcome& failure) {
  const Setting setting = setting_of(failure.task);
  std::vector<std::string> lines;
  for (const Defect& defect : defects_) {
    const Stack* stack = find_stack(defect, setting);
    if (stack == nullptr || (!has_case(defect, failure.result) && !has_shape(defect, failure.result))) continue;
    if (!holds_for(defect, setting)) {
      lines.push_back(
          fmt::format("it is a known defect of other versions ({}): {}", describe_versions(*stack), defect.reason));
    } else if (const std::string doubt = find_doubt(defect, failure); !doubt.empty()) {
      lines.push_back("it resembles a listed defect: " + defect.reason);
      lines.push_back("but " + doubt);
    }
  }
  return lines;
}

std::string KnownDefects::find_fix(const Outcome& failure) {
  const Setting setting = setting_of(failure.task);
  const protocol::Result& result = failure.result;
  for (const Defect& defect : ignored_) {
    const auto is_covered = [&](const Miss& miss) { return covers(defect, result, miss); };
    const bool is_all_of_it =
        has_case(defect, result) ? std::ranges::all_of(misses_of(result), is_covered) : has_shape(defect, result);
    const std::string fix = is_all_of_it && holds_for(defect, setting) ? name_fix(defect, setting) : "";
    if (!fix.empty() && find_doubt(defect, failure).empty()) return fix;
  }
  return "";
}

std::vector<record::ListedDefect> KnownDefects::find_wrong_results(const std::vector<Outcome>& outcomes) const {
  std::map<std::pair<const supervisor::Target*, const supervisor::Suite*>, Outcomes> stacks;
  for (const Outcome& outcome : outcomes) {
    stacks[{outcome.task.target, outcome.task.suite}].push_back(&outcome);
  }
  struct Showing {
    bool ran = false;
    bool seen = false;
    std::string fixed_in;
  };
  std::vector<record::ListedDefect> found;
  for (std::size_t index = 0; index < defects_.size(); ++index) {
    const Defect& defect = defects_[index];
    std::map<std::pair<std::string, std::string>, Showing> places;
    for (const auto& [stack, own] : stacks) {
      const Setting setting = setting_of(own.front()->task);
      if (!allows(defect, Symptom::wrong_data) || !holds_for(defect, setting)) continue;
      const bool is_drivers = find_stack(defect, setting)->binding.empty();
      Showing& showing = places[{setting.device.id, is_drivers ? record::own_binding : setting.binding}];
      showing.fixed_in = name_fix(defect, setting);
      for (const Outcome* outcome : own) {
        showing.ran |= was_checked(outcome->result.status) && has_case(defect, outcome->result);
        showing.seen |= outcome->listed.contains(index) && outcome->result.symptom == Symptom::wrong_data;
      }
    }
    for (const auto& [place, showing] : places) {
      if (showing.seen || (!showing.ran && !defect.symptoms.empty()))
        found.push_back({{place.first, place.second}, defect.reason, showing.seen, showing.fixed_in});
    }
  }
  std::ranges::stable_sort(found, {}, &record::Place::device);
  return found;
}

}  // namespace gpuassay::diagnosis
