#include "supervisor/reduction.hpp"

#include "supervisor/attempt.hpp"

namespace gpuassay::supervisor {
namespace {

constexpr double most_seconds = 120;
// One small kernel takes far less, and a reduction may meet many hangs.
constexpr double seconds_for_trial = 10;

}  // namespace

void reduce_program(Outcome& failure, Settings settings) {
  const auto start = support::Clock::now();
  const protocol::Symptom symptom = failure.result.symptom;
  settings.reduces = true;
  if (symptom == protocol::Symptom::hang)
    settings.timeout_seconds = std::min(settings.timeout_seconds, seconds_for_trial);
  for (;;) {
    const std::vector<Outcome> done = attempt({failure.task}, settings).outcomes;
    if (done.empty() || done[0].reduction.shape.empty() || !is_failure(done[0].result.status)) return;
    const protocol::Result& result = done[0].result;
    settings.answers = done[0].reduction.answers;
    if (settings.answers.empty()) {
      if (result.symptom != symptom) return;
      failure.result.message = result.message;
      failure.build = done[0].build;
    } else {
      // Another signal or status is another failure.
      const bool is_other =
          result.symptom == symptom && (result.fault.signal != failure.result.fault.signal ||
                                        result.fault.driver_status != failure.result.fault.driver_status);
      settings.answers.back() = protocol::answer_for(is_other ? protocol::Symptom::none : result.symptom);
      if (settings.answers.front() != protocol::answer_for(symptom)) return;
      // A worker sees to its own time. Only it can say what a wrong result should have been.
      if (symptom == protocol::Symptom::wrong_data || support::seconds_since(start) < most_seconds) continue;
    }
    failure.reduction = done[0].reduction;
    failure.result.shape = failure.reduction.shape;
    failure.evidence = failure.reduction.evidence;
    return;
  }
}

}  // namespace gpuassay::supervisor
