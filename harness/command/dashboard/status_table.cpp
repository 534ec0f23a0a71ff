#include "dashboard/status_table.hpp"

#include <algorithm>
#include <set>

namespace gpuassay::dashboard {
namespace {

using protocol::Status;

constexpr std::string_view best_to_worst = ".upsimf";

char state_of(const history::DeviceRun& device_run, const std::array<int, protocol::status_count>& tally,
              bool has_times) {
  const auto count = [&](Status status) { return tally[static_cast<std::size_t>(status)]; };
  if (count(Status::fail) + count(Status::crash) + count(Status::timeout) + count(Status::flaky) > 0) return 'f';
  if (!device_run.run->complete || count(Status::not_run) > 0) return 'i';
  return has_times || count(Status::pass) + count(Status::known) + count(Status::fixed) > 0 ? 'p' : 'u';
}

}  // namespace

StatusTable::StatusTable(const history::Archive& archive) {
  std::set<std::string> nights;
  for (const history::StoredRun& run : archive.runs()) {
    nights.insert(run.night);
  }
  nights_.assign(nights.begin(), nights.end());
  for (const history::StoredRun& run : archive.runs()) {
    std::string& cells = host_cells_.try_emplace(run.host, nights_.size(), '.').first->second;
    mark(cells, run.night, run.missing.empty() ? 'u' : 'm');
  }
}

void StatusTable::mark(std::string& cells, const std::string& night, char state) const {
  char& cell = cells[std::lower_bound(nights_.begin(), nights_.end(), night) - nights_.begin()];
  if (best_to_worst.find(state) > best_to_worst.find(cell)) cell = state;
}

void StatusTable::add(const history::Timeline& timeline) {
  const history::StoredDevice& device = *timeline.device;
  std::vector<bool> has_times(device.device_runs.size());
  for (const history::Series& series : timeline.series) {
    for (const std::uint32_t device_run : series.times.device_runs) {
      has_times[device_run] = true;
    }
  }
  std::string cells(nights_.size(), '.');
  for (std::size_t place = 0; place < device.device_runs.size(); ++place) {
    const history::DeviceRun& device_run = device.device_runs[place];
    mark(cells, device_run.run->night, state_of(device_run, timeline.tallies[place], has_times[place]));
  }
  for (const history::Series& series : timeline.series) {
    for (const history::DeviceRun* relapse : history::find_relapses(device, series)) {
      mark(cells, relapse->run->night, 'f');
    }
  }
  const std::string& host = host_cells_.at(device.host);
  const std::size_t first_seen = cells.find_first_not_of('.');
  std::size_t nights_gone = 0;
  for (std::size_t night = 0; night < nights_.size() && !device.is_stand_in; ++night) {
    if (host[night] == '.') continue;
    const bool is_gone = cells[night] == '.' && night > first_seen;
    if (!is_gone) nights_gone = 0;
    if (is_gone && host[night] != 'm') ++nights_gone;
    const bool is_due = nights_gone <= history::nights_until_retired;
    if (is_due && (is_gone || host[night] == 'm')) mark(cells, nights_[night], 'm');
  }
  rows_.push_back({device.host, &device, cells});
}

void StatusTable::finish(const history::Review& review) {
  std::map<const history::StoredDevice*, std::string*> cells_of;
  std::set<std::string> hosts;
  for (StatusRow& row : rows_) {
    cells_of[row.device] = &row.cells;
    if (!row.device->is_stand_in) hosts.insert(row.host);
  }
  for (const history::Change& change : review.changes) {
    const bool lasted =
        change.after > change.before && !change.item->is_peer && change.state != history::Change::State::suspected;
    if (lasted) mark(*cells_of.at(change.device), change.first_bad->run->night, 's');
  }
  for (const auto& [host, cells] : host_cells_) {
    if (!hosts.contains(host)) rows_.push_back({host, nullptr, cells});
  }
  std::stable_sort(rows_.begin(), rows_.end(),
                   [](const StatusRow& left, const StatusRow& right) { return left.host < right.host; });
}

}  // namespace gpuassay::dashboard
