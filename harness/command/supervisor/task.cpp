#include "supervisor/task.hpp"

#include <cstdlib>

namespace gpuassay::supervisor {

// Needs are declared for the listed size, and grow with it.
std::size_t need_of(const Task& task, std::optional<std::int64_t> size) {
  const auto listed = task.info->parameters.find("n");
  double growth = 1;
  if (size && listed != task.info->parameters.end()) {
    growth = std::max(1.0, static_cast<double>(*size) / std::max(1.0, std::strtod(listed->second.c_str(), nullptr)));
  }
  const auto most = static_cast<double>(task.target->device.memory_bytes);
  return static_cast<std::size_t>(std::min(static_cast<double>(task.info->needs_bytes) * growth, most));
}

bool is_tight(const Task& task, std::optional<std::int64_t> size) {
  // Cases about threads and caches make contexts of their own.
  constexpr std::size_t most_contexts = 3;
  return need_of(task, size) + most_contexts * worker_bytes > task.target->device.room();
}

record::Result result_of(const Outcome& outcome) {
  const auto& [suite, target, info, seed] = outcome.task;
  record::Result result{{target->device.id, suite->binding}, outcome.result, info->needs_bytes, info->exclusive};
  result.output = outcome.log;
  result.layer = info->layer;
  result.topic = info->topic;
  result.is_users = suite->is_users;
  if (!result.output.empty()) result.log = log_path(result);
  return result;
}

void add_outcome(record::Run& run, const Outcome& outcome) {
  const record::Place place = run.results.emplace_back(result_of(outcome));
  run.bindings[place.binding] = outcome.task.suite->version;
  for (const protocol::Measurement& measured : outcome.measurements) {
    run.measurements.push_back(measured.peer.empty()
                                   ? record::Measurement{place, measured}
                                   : record::Measurement{{place.device, measured.peer}, measured, place.binding});
    record::Measurement& added = run.measurements.back();
    added.is_users = outcome.task.suite->is_users;
    added.layer = outcome.task.info->layer;
    added.control = outcome.task.info->control;
    added.result = run.results.size() - 1;
  }
  for (const protocol::Headroom& headroom : outcome.headroom) {
    run.headroom.push_back({place, headroom});
  }
}

}  // namespace gpuassay::supervisor
