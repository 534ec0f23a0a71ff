#include "history/review.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "history/judgement.hpp"

namespace gpuassay::history {
namespace {

using protocol::Status;

// How many of a case's latest results show whether it is flaky.
constexpr std::size_t flaky_window = 30;
// A case that has broken and healed this often within the window is known to be flaky, and alarms no more.
constexpr std::size_t spells_of_a_flaky_case = 2;

/// A case's results without those that say nothing of whether it works.
struct Outcomes {
  std::vector<Status> statuses;
  std::vector<const DeviceRun*> device_runs;

  Outcomes(const StoredDevice& device, const Series& series) {
    for (std::size_t place = 0; place < series.statuses.size(); ++place) {
      const Status status = series.statuses[place];
      if (!was_checked(status)) continue;
      statuses.push_back(status);
      device_runs.push_back(&device.device_runs[series.status_device_runs[place]]);
    }
  }

  std::size_t start_of_spell(std::size_t place) const {
    while (place > 0 && is_failure(statuses[place - 1])) {
      --place;
    }
    return place;
  }

  /// How many separate spells of failure the window before `end` has.
  std::size_t spells_before(std::size_t end) const {
    const std::size_t first = end - std::min(end, flaky_window);
    std::size_t spells = 0;
    for (std::size_t place = first; place < end; ++place) {
      spells += is_failure(statuses[place]) && (place == first || !is_failure(statuses[place - 1])) ? 1 : 0;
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

const Acknowledgement* acknowledgement_of(const Change& change) {
  for (const Acknowledgement& acknowledgement : change.device->acknowledgements) {
    if (change.first_bad->run->started <= acknowledgement.through && acknowledgement.is_about(*change.item)) {
      return &acknowledgement;
    }
  }
  return nullptr;
}

}  // namespace

std::string_view to_string(Change::State state) {
  constexpr std::array words{"open", "suspected", "acknowledged", "recovered", "improved", "peer"};
  return words.at(static_cast<std::size_t>(state));
}

Review::Review(const Archive& archive, std::set<std::int64_t> fresh, double threshold, const Observer& observe)
    : fresh_(std::move(fresh)), threshold_(threshold) {
  for (const StoredDevice& device : archive.devices()) {
    const Timeline timeline = archive.timeline(device);
    std::vector<SeriesFits> fits;
    for (const Series& series : timeline.series) {
      fits.push_back({review_points(device, *series.item, Metric::time, series.times),
                      review_points(device, *series.item, Metric::memory, series.peaks)});
      review_statuses(device, series);
    }
    find_losses(device, timeline);
    if (observe) observe(timeline, fits);
  }
  const auto rank = [](const Change& change) {
    return std::tuple(std::string_view(change.first_bad->run->started), change.first_bad->id, change.last_good->id,
                      change.after / change.before);
  };
  std::stable_sort(changes.begin(), changes.end(),
                   [&](const Change& left, const Change& right) { return rank(left) > rank(right); });
  find_absences(archive);
}

bool Review::has_news() const {
  const auto any_new = [](const auto& list) {
    return std::any_of(list.begin(), list.end(), [](const auto& one) { return one.is_new; });
  };
  return any_new(changes) || any_new(failures) || any_new(losses) || any_new(absences);
}

Fit Review::review_points(const StoredDevice& device, const Item& item, Metric metric, const Points& points) {
  Fit fit = find_steps(points.values, threshold_);
  if (points.values.empty()) return fit;
  const bool is_current = is_fresh(device.device_runs[points.device_runs.back()]);
  const auto add = [&](const Step& step, Change::State state) {
    const auto [low, high] = std::minmax(step.before, step.after);
    if (metric == Metric::memory && !has_grown(low, high, threshold_)) return;
    Change change{&device,
                  &item,
                  metric,
                  step.before,
                  step.after,
                  &device.device_runs[points.device_runs[step.first - 1]],
                  &device.device_runs[points.device_runs[step.first]],
                  item.is_peer ? Change::State::peer : state};
    const Acknowledgement* acknowledgement = acknowledgement_of(change);
    if (acknowledgement != nullptr &&
        (change.state == Change::State::open || change.state == Change::State::suspected)) {
      change.state = Change::State::acknowledged;
      change.note = acknowledgement->note;
    }
    change.is_new = change.state == Change::State::open && is_current && !was_known(device, points, step);
    changes.push_back(std::move(change));
  };
  // A rise is over once the series has come back, whatever it does afterwards.
  double lowest_since = fit.level;
  for (auto step = fit.steps.rbegin(); step != fit.steps.rend(); ++step) {
    const bool has_recovered = lowest_since <= step->before * (1 + threshold_);
    const Change::State if_risen = has_recovered ? Change::State::recovered : Change::State::open;
    add(*step, step->after < step->before ? Change::State::improved : if_risen);
    lowest_since = std::min(lowest_since, step->after);
  }
  if (fit.high_tail > 0 && is_current) {
    add({points.values.size() - fit.high_tail, fit.level, points.values.back()}, Change::State::suspected);
  }
  return fit;
}

// Whether the runs before the fresh ones showed this rise already. More runs may move its place a little.
bool Review::was_known(const StoredDevice& device, const Points& points, const Step& step) const {
  std::size_t count = points.values.size();
  while (count > 0 && is_fresh(device.device_runs[points.device_runs[count - 1]])) {
    --count;
  }
  // A small step can go in and out of the fit from one run to the next, so a few earlier fits are asked.
  for (std::size_t tries = 0; tries < confirming_runs && count > step.first; ++tries, --count) {
    for (const Step& old : find_steps(std::span(points.values).first(count), threshold_).steps) {
      const bool is_near = old.first + confirming_runs >= step.first && old.first <= step.first + confirming_runs;
      const bool has_same_levels = std::abs(std::log(old.after / step.after)) < std::log1p(threshold_) / 2 &&
                                   std::abs(std::log(old.before / step.before)) < std::log1p(threshold_) / 2 &&
                                   old.first + flaky_window >= step.first;
      if (old.after > old.before && (is_near || has_same_levels)) return true;
    }
  }
  return false;
}

void Review::review_statuses(const StoredDevice& device, const Series& series) {
  if (std::none_of(series.statuses.begin(), series.statuses.end(), protocol::is_failure)) return;
  const Outcomes outcomes(device, series);
  const std::vector<Status>& statuses = outcomes.statuses;
  const std::size_t count = statuses.size();
  const std::size_t last =
      count - 1 - (std::find_if(statuses.rbegin(), statuses.rend(), protocol::is_failure) - statuses.rbegin());
  Failure failure = outcomes.failure_at(device, *series.item, last);
  failure.passed_since = last + 1 < count;
  if (is_fresh(*failure.latest)) {
    failure.is_new =
        is_fresh(*failure.first_bad) && outcomes.spells_before(outcomes.start_of_spell(last)) < spells_of_a_flaky_case;
    failures.push_back(failure);
  }
  if (failure.passed_since && !failure.is_new && is_fresh(*outcomes.device_runs[last + 1]) &&
      is_success(statuses[last + 1])) {
    recoveries.push_back(failure);
  }
  const std::vector recent(statuses.end() - static_cast<std::ptrdiff_t>(std::min(count, flaky_window)), statuses.end());
  if (outcomes.spells_before(count) >= spells_of_a_flaky_case ||
      std::find(recent.begin(), recent.end(), Status::flaky) != recent.end()) {
    flaky.push_back({&device, series.item, recent, failure.latest});
  }
}

void Review::find_losses(const StoredDevice& device, const Timeline& timeline) {
  const std::vector<DeviceRun>& runs = device.device_runs;
  if (device.is_stand_in || device.is_imported) return;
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

void Review::find_absences(const Archive& archive) {
  std::set<std::string> lost_hosts;
  std::set<std::string> fresh_hosts;
  std::map<std::string, std::set<std::string>> earlier_nights;
  for (const StoredRun& run : archive.runs()) {
    if (!fresh_.contains(run.id)) {
      // A night whose work was lost did not say which devices had gone, so that is still news afterwards.
      if (run.missing.empty()) {
        earlier_nights[run.host].insert(run.night);
      } else {
        earlier_nights[run.host].erase(run.night);
      }
      continue;
    }
    fresh_hosts.insert(run.host);
    if (run.missing.empty()) continue;
    lost_hosts.insert(run.host);
    absences.push_back({.host = run.host, .reason = run.missing});
  }
  for (const StoredRun& run : archive.runs()) {
    if (run.complete || !fresh_.contains(run.id) || lost_hosts.contains(run.host)) continue;
    absences.push_back({.host = run.host, .reason = "the run ended early"});
  }
  for (const StoredDevice& device : archive.devices()) {
    const auto is_under_review = [&](const DeviceRun& device_run) { return is_fresh(device_run); };
    if (device.is_stand_in || !fresh_hosts.contains(device.host) || lost_hosts.contains(device.host) ||
        std::any_of(device.device_runs.rbegin(), device.device_runs.rend(), is_under_review)) {
      continue;
    }
    const std::set<std::string>& nights = earlier_nights[device.host];
    const std::string& seen = device.latest().run->night;
    const auto nights_gone = static_cast<std::size_t>(std::distance(nights.upper_bound(seen), nights.end()));
    if (nights_gone >= nights_until_retired) continue;
    absences.push_back({.host = device.host,
                        .device = &device,
                        .reason = fmt::format("{} ({}) was not found; it was last seen on {}", device.latest().label,
                                              device.latest().name, seen),
                        .is_new = nights_gone == 0});
  }
}

std::set<std::int64_t> last_night(const Archive& archive) {
  std::string latest;
  for (const StoredRun& run : archive.runs()) {
    latest = std::max(latest, run.night);
  }
  std::set<std::int64_t> ids;
  for (const StoredRun& run : archive.runs()) {
    if (run.night == latest) ids.insert(run.id);
  }
  return ids;
}

}  // namespace gpuassay::history
