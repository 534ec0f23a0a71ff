#include "diagnosis/floors.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnosis/health.hpp"
#include "support/errors.hpp"
#include "support/patterns.hpp"

namespace gpuassay::diagnosis {
namespace {

using supervisor::Outcome;

bool is_matched(const Floor& floor, const protocol::CaseInfo& info) {
  return !info.measures.empty() && info.peer.empty() && support::matches(floor.pattern, info.measures);
}

// In the floor's own terms. It is 0 for a measurement that has no such figure.
double rating(const Floor& floor, const protocol::Measurement& measured) {
  if (!measured.peer.empty()) return 0;
  if (floor.percent_of_peak <= 0) return measured.fraction_of_copy;
  return beats_peak(measured) ? 0 : 100 * measured.fraction_of_peak;
}

bool is_throttled(const Outcome& outcome) {
  return outcome.result.fault.obstacle == protocol::Obstacle::throttled;
}

bool can_be_judged(const Floor& floor, const Outcome& outcome) {
  const auto is_rated = [&](const protocol::Measurement& measured) { return rating(floor, measured) > 0; };
  return outcome.task.target->device.kind != protocol::Kind::simulator &&
         (is_throttled(outcome) || std::ranges::any_of(outcome.measurements, is_rated));
}

std::string explain_idleness(const Floor& floor, const Outcome& outcome) {
  if (is_skip(outcome.result.status)) return "did not run: " + outcome.result.message;
  if (floor.percent_of_peak <= 0) return "has no rate that says how fast the device is";
  return std::ranges::any_of(outcome.measurements, beats_peak) ? "beats its peak, so that is no measure of it"
                                                               : "has no known peak";
}

void fail(protocol::Result& result, std::string message) {
  result.status = protocol::Status::fail;
  result.symptom = protocol::Symptom::error;
  result.message = std::move(message);
}

}  // namespace

std::string Floor::text() const {
  return percent_of_peak > 0 ? fmt::format("{}={}%", pattern, percent_of_peak)
                             : fmt::format("{}={}", pattern, fraction_of_copy);
}

void Floor::require_measured(const std::vector<supervisor::Task>& cases) const {
  if (std::ranges::any_of(cases, [&](const supervisor::Task& task) { return is_matched(*this, *task.info); })) return;
  throw support::UsageError(
      fmt::format("--floor: \"{}\" matches none of the chosen measurements, not counting those of peers", pattern));
}

std::optional<std::size_t> Floor::fail_if_idle(std::vector<Outcome>& outcomes) const {
  const auto is_own = [&](const Outcome& outcome) { return is_matched(*this, *outcome.task.info); };
  const auto accounts_for_it = [&](const Outcome& outcome) {
    const protocol::Status status = outcome.result.status;
    return is_own(outcome) && (can_be_judged(*this, outcome) || !(is_success(status) || is_skip(status)));
  };
  const auto first = std::ranges::find_if(outcomes, is_own);
  if (may_be_idle || first == outcomes.end() || std::ranges::any_of(outcomes, accounts_for_it)) return std::nullopt;
  fail(first->result, fmt::format("the floor for \"{}\" applied to nothing: {} {}", pattern, first->task.info->measures,
                                  explain_idleness(*this, *first)));
  return first - outcomes.begin();
}

bool Floor::fail_if_under(Outcome& outcome) const {
  if (!is_matched(*this, *outcome.task.info) || !can_be_judged(*this, outcome)) return false;
  if (is_throttled(outcome) && is_skip(outcome.result.status)) {
    fail(outcome.result,
         fmt::format("{} cannot meet its floor: {}", outcome.task.info->measures, outcome.result.message));
    return true;
  }
  if (!is_success(outcome.result.status)) return false;
  for (const protocol::Measurement& measured : outcome.measurements) {
    const double rated = rating(*this, measured);
    if (rated <= 0 || rated >= std::max(fraction_of_copy, percent_of_peak)) continue;
    fail(outcome.result, percent_of_peak > 0 ? fmt::format("{} reached {:.3g}% of its peak, under the floor of {}%",
                                                           measured.name, rated, percent_of_peak)
                                             : fmt::format("{} reached {:.3g} of copy speed, under the floor of {}",
                                                           measured.name, rated, fraction_of_copy));
    return true;
  }
  return false;
}

}  // namespace gpuassay::diagnosis
