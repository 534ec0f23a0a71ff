#include "history/review.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "history/judgement.hpp"
#include "history/other_load.hpp"

namespace gpuassay::history {
namespace {

// Two fits' steps between the same levels are one step, if they lie within this many runs.
constexpr std::size_t farthest_move = 30;

// Times that are too short to be of any work are all alike.
Fit fit_of(const Points& points, std::size_t count, double threshold) {
  const std::size_t start = std::min(points.restart, count);
  std::vector<double> values(count - start);
  std::ranges::transform(std::span(points.values).subspan(start, values.size()), values.begin(),
                         [](double value) { return std::max(value, shortest_seconds); });
  Fit fit = find_steps(values, threshold);
  for (Step& step : fit.steps) {
    step.first += start;
  }
  return fit;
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
  constexpr std::array words{"open", "inconclusive", "suspected", "acknowledged", "recovered", "improved", "peer"};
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
    if (device.is_imported) {
      find_imported_losses(device, timeline);
    } else if (!device.is_stand_in) {
      find_losses(device, timeline);
    }
    review_loads(device, timeline);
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

std::size_t Review::count(Change::State state) const {
  return std::ranges::count(changes, state, &Change::state);
}

Fit Review::review_points(const StoredDevice& device, const Item& item, Metric metric, const Points& points) {
  Fit fit = fit_of(points, points.values.size(), threshold_);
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
    if (acknowledgement != nullptr && change.needs_attention()) {
      change.state = Change::State::acknowledged;
      change.note = acknowledgement->note;
    }
    change.is_current = is_current;
    change.is_new = change.state == Change::State::open && is_current && !was_known(device, points, step);
    changes.push_back(std::move(change));
  };
  // A rise is over once the series has come back, whatever it does afterwards.
  double lowest_since = fit.level;
  for (auto step = fit.steps.rbegin(); step != fit.steps.rend(); ++step) {
    const double old_level = step->before * (1 + threshold_);
    if (step->after < step->before) {
      add(*step, Change::State::improved);
    } else if (lowest_since <= old_level) {
      add(*step, Change::State::recovered);
    } else if (is_explained(points, points.values.size(), fit, *step)) {
      // Other work only adds time, so one run at the old level clears the program.
      add(*step, points.values.back() <= old_level ? Change::State::recovered : Change::State::inconclusive);
    } else {
      add(*step, Change::State::open);
    }
    lowest_since = std::min(lowest_since, step->after);
  }
  if (fit.high_tail > 0 && is_current) {
    add({points.values.size() - fit.high_tail, fit.level, points.values.back()}, Change::State::suspected);
  }
  return fit;
}

// Whether other work explains a rise in the fit of the first `count` points.
bool Review::is_explained(const Points& points, std::size_t count, const Fit& fit, const Step& step) const {
  if (points.loads.empty()) return false;
  const auto place = std::ranges::find(fit.steps, step.first, &Step::first);
  const std::size_t start = place == fit.steps.begin() ? points.restart : std::prev(place)->first;
  return is_explained_by_load(std::span(points.values).subspan(start, count - start),
                              std::span(points.loads).subspan(start, count - start),
                              {step.first - start, step.before, step.after}, threshold_);
}

// Whether the runs before the fresh ones showed this rise already. More runs may move its place a little.
bool Review::was_known(const StoredDevice& device, const Points& points, const Step& step) const {
  std::size_t count = points.values.size();
  while (count > 0 && is_fresh(device.device_runs[points.device_runs[count - 1]])) {
    --count;
  }
  // A small step can go in and out of the fit from one run to the next, so a few earlier fits are asked.
  for (std::size_t tries = 0; tries < confirming_runs && count > step.first; ++tries, --count) {
    const Fit fit = fit_of(points, count, threshold_);
    for (const Step& old : fit.steps) {
      const bool is_near = old.first + confirming_runs >= step.first && old.first <= step.first + confirming_runs;
      const bool has_same_levels = std::abs(std::log(old.after / step.after)) < std::log1p(threshold_) / 2 &&
                                   std::abs(std::log(old.before / step.before)) < std::log1p(threshold_) / 2 &&
                                   old.first + farthest_move >= step.first;
      if (old.after > old.before && (is_near || has_same_levels) && !is_explained(points, count, fit, old)) return true;
    }
  }
  return false;
}

void Review::review_loads(const StoredDevice& device, const Timeline& timeline) {
  std::size_t timings = 0;
  std::vector<double> high;
  for (const Series& series : timeline.series) {
    const Points& times = series.times;
    for (std::size_t place = times.loads.size(); place-- > 0;) {
      if (!is_fresh(device.device_runs[times.device_runs[place]])) break;
      ++timings;
      if (times.loads[place] > spoiling_load) high.push_back(times.loads[place]);
    }
  }
  if (2 * high.size() > timings) busy_devices.push_back({&device, high.size(), timings, median(high)});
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
