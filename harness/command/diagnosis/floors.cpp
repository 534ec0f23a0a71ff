#include "diagnosis/floors.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/errors.hpp"
#include "support/patterns.hpp"

namespace gpuassay::diagnosis {

void Floor::require_measured(const std::vector<supervisor::Task>& cases) const {
  const auto is_measured = [&](const supervisor::Task& task) {
    return !task.info->measures.empty() && support::matches(pattern, task.info->measures);
  };
  if (std::ranges::any_of(cases, is_measured)) return;
  throw support::UsageError(fmt::format("--floor: \"{}\" matches none of the chosen measurements", pattern));
}

bool Floor::fail_if_under(supervisor::Outcome& outcome) const {
  if (!is_success(outcome.result.status) || outcome.task.target->device.kind == "simulator") return false;
  if (!support::matches(pattern, outcome.task.info->measures)) return false;
  for (const protocol::Measurement& measured : outcome.measurements) {
    if (!measured.peer.empty() || measured.bytes == 0 || measured.fraction_of_copy >= fraction_of_copy) continue;
    outcome.result.status = protocol::Status::fail;
    outcome.result.symptom = protocol::Symptom::error;
    outcome.result.message = fmt::format("{} reached {:.3g} of copy speed, under the floor of {}", measured.name,
                                         measured.fraction_of_copy, fraction_of_copy);
    return true;
  }
  return false;
}

}  // namespace gpuassay::diagnosis
