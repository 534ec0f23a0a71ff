#include "diagnosis/experiments.hpp"

#include "diagnosis/similarity.hpp"
#include "supervisor/attempt.hpp"

namespace gpuassay::diagnosis {
namespace {

using supervisor::Outcome;

std::optional<Outcome> attempt_alone(const supervisor::Task& task, const supervisor::Settings& settings) {
  std::vector<Outcome> done = supervisor::attempt({task}, settings).outcomes;
  if (done.empty() || done[0].result.fault.obstacle != protocol::Obstacle::none) return std::nullopt;
  return std::move(done[0]);
}

}  // namespace

support::Environment switches_for(Experiment experiment) {
  if (experiment == Experiment::no_vectoriser)
    return {{"POCL_WORK_GROUP_METHOD", "loops"}, {"CL_CONFIG_USE_VECTORIZER", "False"}};
  if (experiment == Experiment::other_barriers) return {{"POCL_WORK_GROUP_METHOD", "cbs"}};
  return {};
}

const Outcome* Experiments::run(const supervisor::Task& task) {
  const Key key{task.target, task.suite, task.info->name};
  if (const auto known = plain_.find(key); known != plain_.end()) return &known->second;
  supervisor::Settings own = settings_;
  own.size.reset();
  own.varies = false;
  std::optional<Outcome> tried = attempt_alone(task, own);
  return tried ? &plain_.emplace(key, std::move(*tried)).first->second : nullptr;
}

std::optional<bool> Experiments::is_right_with(Experiment experiment, const Outcome& failure) {
  const auto& [suite, target, info, seed] = failure.task;
  const std::tuple key{Key{target, suite, info->name}, experiment, seed};
  if (const auto known = changed_.find(key); known != changed_.end()) return known->second;
  supervisor::Settings changed = settings_;
  changed.unoptimised = experiment == Experiment::no_optimisation;
  changed.environment = switches_for(experiment);
  if (failure.reduced.folder) changed.candidate = absolute(failure.reduced.folder->path());
  const std::optional<Outcome> tried = attempt_alone(failure.task, changed);
  if (!tried) return std::nullopt;
  return changed_[key] = has_passed(*tried);
}

}  // namespace gpuassay::diagnosis
