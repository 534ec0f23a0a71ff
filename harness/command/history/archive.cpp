#include "history/archive.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "history/other_load.hpp"
#include "support/patterns.hpp"

namespace gpuassay::history {
namespace {

using protocol::Status;

// A benchmark's result and its measurement may have one name, and then the first peak stands.
void add_peak(Series& series, std::uint32_t device_run, std::int64_t bytes) {
  Points& peaks = series.peaks;
  if (bytes <= 0 || (!peaks.device_runs.empty() && peaks.device_runs.back() == device_run)) return;
  peaks.device_runs.push_back(device_run);
  peaks.values.push_back(static_cast<double>(bytes));
}

// `assumed_load` stands in for one that the row lacks.
void add_measurement(Series& series, std::uint32_t device_run, const Rows& row, double assumed_load) {
  const double seconds = row.real(1);
  if (seconds <= 0) return;
  const auto ratio = [&](double bound) { return bound > 0 ? static_cast<float>(bound / seconds) : 1; };
  const auto method = static_cast<std::size_t>(row.integer(11));
  if (std::exchange(series.times.method, method) != method) series.times.restart = series.times.values.size();
  series.times.device_runs.push_back(device_run);
  series.times.values.push_back(seconds);
  series.times.loads.push_back(row.integer(10) != 0 ? assumed_load : row.real(9));
  series.intervals.push_back({ratio(row.real(2)), ratio(row.real(3))});
  series.bytes_per_second = row.real(4);
  series.fraction_of_copy = row.real(5);
  series.fraction_of_peak = row.real(7);
  series.fraction_of_link = row.real(12);
  series.details = row.view(8);
  add_peak(series, device_run, row.integer(6));
}

}  // namespace

bool Acknowledgement::is_about(const Item& item) const {
  return (binding.empty() || binding == item.binding) && (series == item.name || support::matches(series, item.name));
}

bool StoredDevice::is_called(const std::string& part) const {
  return support::mentions(latest().label, part) || support::mentions(latest().name, part);
}

Archive::Archive(Database& database, Transaction::Access access) : database_(database), transaction_(database, access) {
  for (Rows row = database.query("runs"); row.next();) {
    runs_.push_back(
        {row.integer(0), row.text(1), row.text(2), row.text(3), row.text(4), row.integer(5) != 0, row.text(6)});
  }
  std::unordered_map<std::int64_t, StoredRun*> runs_by_id;
  for (StoredRun& run : runs_) {
    runs_by_id[run.id] = &run;
  }
  for (Rows row = database.query("facts"); row.next();) {
    // The sqlite3 shell deletes a run without its facts, unless it is told to mind foreign keys.
    if (runs_by_id.contains(row.integer(0))) runs_by_id[row.integer(0)]->facts[row.text(1)] = row.text(2);
  }
  for (Rows row = database.query("items"); row.next();) {
    items_[row.integer(0)] = {row.integer(0), row.text(1), row.text(2), row.integer(3) != 0};
  }
  for (Rows listed = database.query("devices"); listed.next();) {
    const std::string_view api = listed.view(2);
    StoredDevice device{listed.integer(0), listed.text(1), api.empty(), api == imported_api};
    for (Rows row = database.query("visits_of_device", device.id); row.next();) {
      device.device_runs.push_back(
          {row.integer(0), runs_by_id.at(row.integer(1)), row.text(2), row.text(3), row.text(4)});
    }
    for (Rows row = database.query("acknowledgements_of_device", device.id); row.next();) {
      device.acknowledgements.push_back({row.text(0), row.text(1), row.text(2), row.text(3)});
    }
    if (!device.device_runs.empty()) devices_.push_back(std::move(device));
  }
}

Timeline Archive::timeline(const StoredDevice& device) const {
  Timeline timeline{.device = &device};
  timeline.tallies.resize(device.device_runs.size());
  std::unordered_map<std::int64_t, std::size_t> places;
  const auto series_of = [&](std::int64_t item) -> Series& {
    const auto [place, is_new] = places.try_emplace(item, timeline.series.size());
    if (is_new) timeline.series.push_back({&items_.at(item)});
    return timeline.series[place->second];
  };
  for (std::uint32_t device_run = 0; device_run < device.device_runs.size(); ++device_run) {
    // Schemas 1 and 2 kept that a machine was busy, but not how busy.
    const double assumed_load = device.device_runs[device_run].run->facts.contains(other_work_fact) ? highest_load : 0;
    for (Rows row = database_.query("measurements_of_visit", device.device_runs[device_run].id); row.next();) {
      add_measurement(series_of(row.integer(0)), device_run, row, assumed_load);
    }
    for (Rows row = database_.query("results_of_visit", device.device_runs[device_run].id); row.next();) {
      Series& series = series_of(row.integer(0));
      const Status status = protocol::status_named(row.view(1)).value_or(Status::not_run);
      series.status_device_runs.push_back(device_run);
      series.statuses.push_back(status);
      ++timeline.tallies[device_run][static_cast<std::size_t>(status)];
      if (is_success(status) && has_steady_peak(series.item->name)) add_peak(series, device_run, row.integer(2));
    }
  }
  std::sort(timeline.series.begin(), timeline.series.end(), [](const Series& left, const Series& right) {
    return std::tie(left.item->name, left.item->binding) < std::tie(right.item->name, right.item->binding);
  });
  return timeline;
}

std::vector<Difference> differences(const DeviceRun& before, const DeviceRun& after) {
  const bool has_repeat = before.run->facts.contains(repeat_fact) || after.run->facts.contains(repeat_fact);
  const auto facts_of = [&](const DeviceRun& device_run) {
    Facts facts = device_run.run->facts;
    facts["driver"] = device_run.driver;
    facts.erase(bisect_fact);
    facts.erase(repeat_fact);
    if (has_repeat) facts.erase(selection_fact);
    return facts;
  };
  return differences(facts_of(before), facts_of(after));
}

}  // namespace gpuassay::history
