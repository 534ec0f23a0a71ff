// The part of a review that is about cases: those that fail, come and go, or are not checked any more.

#include <algorithm>

#include "history/review.hpp"

namespace gpuassay::history {
namespace {

using protocol::Status;

// How many of a case's latest results show whether it is flaky.
constexpr std::size_t flaky_window = 30;
// A case that has broken and healed this often within the window is known to be flaky, and alarms only if it lasts.
constexpr std::size_t spells_of_a_flaky_case = 2;

/// A listed defect is trouble only if it has come back after it was `fixed`.
enum class Trouble : std::uint8_t { none, relapse, failure };

/// A case's results without those that say nothing of whether it works.
struct Outcomes {
  std::vector<Status> statuses;
  std::vector<Trouble> troubles;
  std::vector<const DeviceRun*> device_runs;

  Outcomes(const StoredDevice& device, const Series& series) {
    for (std::size_t place = 0; place < series.statuses.size(); ++place) {
      const Status status = series.statuses[place];
      if (!was_checked(status)) continue;
      troubles.push_back(trouble_of_next(status));
      statuses.push_back(status);
      device_runs.push_back(&device.device_runs[series.status_device_runs[place]]);
    }
  }

  Trouble trouble_of_next(Status status) const {
    if (is_failure(status)) return Trouble::failure;
    if (status != Status::known || statuses.empty()) return Trouble::none;
    const bool goes_on = troubles.back() == Trouble::relapse;
    return goes_on || has_relapsed(statuses.back(), status) ? Trouble::relapse : Trouble::none;
  }

  bool is_bad(std::size_t place) const { return troubles[place] != Trouble::none; }

  std::size_t start_of_spell(std::size_t place) const {
    while (place > 0 && troubles[place - 1] == troubles[place]) {
      --place;
    }
    return place;
  }

  /// How many separate spells of trouble the window before `end` has.
  std::size_t spells_before(std::size_t end) const {
    const std::size_t first = end - std::min(end, flaky_window);
    std::size_t spells = 0;
    for (std::size_t place = first; place < end; ++place) {
      spells += is_bad(place) && (place == first || !is_bad(place - 1)) ? 1 : 0;
    }
    return spells;
  }

  Failure failure_at(const StoredDevice& device, const Item& item, std::size_t place) const {
    const std::size_t start = start_of_spell(place);
    return {&device,           &item, statuses[place], start > 0 ? device_runs[start - 1] : nullptr, device_runs[start],
            device_runs[place]};
  }
};

std::optional<Status> status_in(const Series& series, std::uint32_t device_run) {
  const auto place = std::ranges::lower_bound(series.status_device_runs, device_run);
  if (place == series.status_device_runs.end() || *place != device_run) return std::nullopt;
  return series.statuses[place - series.status_device_runs.begin()];
}

}  // namespace

std::vector<const DeviceRun*> find_relapses(const StoredDevice& device, const Series& series) {
  if (std::ranges::count(series.statuses, Status::known) == 0) return {};
  const Outcomes outcomes(device, series);
  std::vector<const DeviceRun*> relapses;
  for (std::size_t place = 0; place < outcomes.troubles.size(); ++place) {
    if (outcomes.troubles[place] == Trouble::relapse && outcomes.start_of_spell(place) == place)
      relapses.push_back(outcomes.device_runs[place]);
  }
  return relapses;
}

void Review::review_statuses(const StoredDevice& device, const Series& series) {
  const auto may_be_bad = [](Status status) { return is_failure(status) || status == Status::known; };
  if (std::ranges::none_of(series.statuses, may_be_bad)) return;
  const Outcomes outcomes(device, series);
  const std::size_t count = outcomes.statuses.size();
  std::size_t end = count;
  while (end > 0 && !outcomes.is_bad(end - 1)) {
    --end;
  }
  if (end == 0) return;
  const std::size_t start = outcomes.start_of_spell(end - 1);
  const bool was_flaky = outcomes.spells_before(start) >= spells_of_a_flaky_case;
  const std::size_t alarm = was_flaky ? start + confirming_runs - 1 : start;
  Failure failure = outcomes.failure_at(device, *series.item, end - 1);
  failure.passed_since = end < count;
  failure.is_new = is_fresh(*failure.latest) && alarm < end && is_fresh(*outcomes.device_runs[alarm]);
  failure.was_flaky = was_flaky && failure.is_new;
  if (failure.is_new || (is_fresh(*failure.latest) && is_failure(failure.status))) failures.push_back(failure);
  if (failure.passed_since && !failure.is_new && is_fresh(*outcomes.device_runs[end]) &&
      is_success(outcomes.statuses[end])) {
    recoveries.push_back(failure);
  }

  Flaky record{.device = &device, .item = series.item, .last_failure = failure.latest};
  for (std::size_t place = count - std::min(count, flaky_window); place < count; ++place) {
    record.recent.push_back(outcomes.statuses[place]);
    record.failures += outcomes.is_bad(place) ? 1 : 0;
  }
  const bool stays_broken = !failure.passed_since && end - start >= confirming_runs;
  const bool comes_and_goes = outcomes.spells_before(count) >= spells_of_a_flaky_case && !stays_broken;
  if (comes_and_goes || std::ranges::count(record.recent, Status::flaky) > 0) flaky.push_back(std::move(record));
}

void Review::find_losses(const StoredDevice& device, const Timeline& timeline) {
  const std::vector<DeviceRun>& runs = device.device_runs;
  for (std::uint32_t now = 0; now < runs.size(); ++now) {
    if (!is_fresh(runs[now]) || !runs[now].run->complete) continue;
    const Facts& facts = runs[now].run->facts;
    // Each case is compared with the last whole run that asked for the same, or else with its own last result.
    std::optional<std::uint32_t> alike;
    for (std::uint32_t earlier = 0; earlier < now; ++earlier) {
      if (runs[earlier].run->complete && is_lost(std::nullopt, runs[earlier].run->facts, facts)) alike = earlier;
    }
    for (const Series& series : timeline.series) {
      const auto& places = series.status_device_runs;
      const auto after = std::ranges::lower_bound(places, now);
      if (after == places.begin()) continue;
      const std::uint32_t then = alike.value_or(*(after - 1));
      const std::optional<Status> status = status_in(series, now);
      if (!was_checked(status_in(series, then).value_or(Status::not_run)) ||
          !is_lost(status, runs[then].run->facts, facts))
        continue;
      losses.push_back(
          {&device, series.item, status.value_or(Status::not_run), &runs[then], &runs[now], &runs[now], true});
    }
  }
}

// Another program's files do not say what was asked for, and a night may have several. So all that a program gave on
// one night is compared with all that it gave on the last before.
void Review::find_imported_losses(const StoredDevice& device, const Timeline& timeline) {
  std::map<std::string, std::map<std::string, const DeviceRun*>> nights_of_programs;
  for (const Series& series : timeline.series) {
    auto& nights = nights_of_programs[series.item->binding];
    for (const std::uint32_t place : series.status_device_runs) {
      const DeviceRun& device_run = device.device_runs[place];
      nights.try_emplace(device_run.run->night, &device_run);
    }
  }
  for (const Series& series : timeline.series) {
    const auto& nights = nights_of_programs.at(series.item->binding);
    if (nights.size() < 2 || series.statuses.empty() || !was_checked(series.statuses.back())) continue;
    const DeviceRun* now = nights.rbegin()->second;
    const DeviceRun* then = &device.device_runs[series.status_device_runs.back()];
    if (!is_fresh(*now) || then->run->night != std::next(nights.rbegin())->first) continue;
    losses.push_back({&device, series.item, Status::not_run, then, now, now, true});
  }
}

}  // namespace gpuassay::history
