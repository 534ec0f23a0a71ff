#include "supervisor/task.hpp"

namespace gpuassay::supervisor {

record::Result result_of(const Outcome& outcome) {
  const auto& [suite, target, info] = outcome.task;
  record::Result result{{target->device.id, suite->binding}, outcome.result, info->needs_bytes, info->exclusive};
  result.output = outcome.log;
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
  }
  for (const protocol::Headroom& headroom : outcome.headroom) {
    run.headroom.push_back({place, headroom});
  }
}

}  // namespace gpuassay::supervisor
