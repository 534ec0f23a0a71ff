#include "dashboard/data.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "dashboard/status_table.hpp"
#include "history/bisect_command.hpp"
#include "support/calendar.hpp"
#include "support/text.hpp"

namespace gpuassay::dashboard {
namespace {

using history::Archive;
using history::Change;
using history::DeviceRun;
using history::Failure;
using history::Review;
using history::Rows;
using history::StoredRun;
using nlohmann::json;

/// How much of a list is written.
struct Limits {
  std::size_t groups;
  std::size_t entries;
};

constexpr Limits first_page{20, 5};
constexpr Limits everything{SIZE_MAX, SIZE_MAX};
constexpr int failures_per_run = 500;

json describe(const Archive& /*archive*/, const Change& change) {
  return {{"metric", change.metric == history::Metric::time ? "time" : "memory"},
          {"before", change.before},
          {"after", change.after},
          {"state", to_string(change.state)},
          {"note", change.note}};
}

json describe(const Archive& archive, const Failure& failure) {
  Rows message = archive.database().query("message", failure.latest->id, failure.item->id);
  return {{"status", describe_status(failure)},
          {"remark", remark_on(failure)},
          {"message", message.next() ? support::first_line(message.view(0), 200) : ""},
          {"passedSince", failure.passed_since}};
}

json describe_findings(const Archive& archive, const StoredRun& run) {
  json findings = json::array();
  for (Rows row = archive.database().query("findings_of_run", run.id); row.next();) {
    json& finding = findings.emplace_back();
    int column = 0;
    for (const char* name : {"cause", "blame", "advice", "rerun", "evidence", "cases", "devices"}) {
      finding[name] = row.text(column++);
    }
    finding["is_warning"] = row.integer(column) != 0;
  }
  return findings;
}

json describe_beginning(const DeviceRun* last_good, const DeviceRun& first_bad) {
  json changed = json::array();
  if (last_good != nullptr) {
    for (const auto& [what, before, after] : differences(*last_good, first_bad)) {
      changed.push_back({{"what", what}, {"before", before}, {"after", after}});
    }
  }
  return {{"night", first_bad.run->night},
          {"run", first_bad.run->id},
          {"isFirst", last_good == nullptr},
          {"changed", std::move(changed)},
          {"count", 0},
          {"entries", json::array()}};
}

/// The entries that hold, grouped by the run in which they began, since those most likely have one cause.
template <class Entry, class Holds>
json describe_groups(const Archive& archive, const std::vector<Entry>& entries, Limits limits, Holds holds) {
  json groups = json::array();
  std::map<std::pair<const DeviceRun*, const DeviceRun*>, std::size_t> places;
  std::map<std::size_t, std::vector<const history::Item*>> worse;
  std::size_t count = 0;
  for (const Entry& entry : entries) {
    if (!holds(entry)) continue;
    ++count;
    const auto [place, is_new] = places.try_emplace({entry.last_good, entry.first_bad}, places.size());
    if (place->second >= limits.groups) continue;
    if (is_new) groups.push_back(describe_beginning(entry.last_good, *entry.first_bad));
    json& group = groups[place->second];
    group["device"] = entry.device->id;
    group["count"] = group["count"].template get<std::size_t>() + 1;
    if (entry.is_worse() && worse[place->second].size() < first_page.entries) {
      worse[place->second].push_back(entry.item);
      group["bisect"] = bisect_command(*entry.device, entry.last_good, *entry.first_bad, worse[place->second]);
    }
    if (group["entries"].size() == limits.entries) continue;
    json described = describe(archive, entry);
    described.update({{"name", entry.item->name}, {"binding", entry.item->binding}});
    group["entries"].push_back(std::move(described));
  }
  return {{"count", count}, {"groups", std::move(groups)}};
}

/// The findings that account for failures, and then the failures that none of those accounts for.
json describe_failures(const Archive& archive, const Review& review, bool is_new) {
  const auto has_line = [](const json& lines, const std::string& line) {
    return ("\n" + lines.get<std::string>() + "\n").find("\n" + line + "\n") != std::string::npos;
  };
  std::map<const StoredRun*, json> of_runs;
  std::set<const json*> seen;
  json findings = json::array();
  std::size_t count = 0;
  json described = describe_groups(archive, review.failures, first_page, [&](const Failure& failure) {
    if (failure.is_new != is_new || (!is_new && failure.passed_since)) return false;
    ++count;
    const StoredRun* run = failure.latest->run;
    if (!of_runs.contains(run)) of_runs[run] = describe_findings(archive, *run);
    const auto finding = std::ranges::find_if(of_runs[run], [&](const json& one) {
      return has_line(one["cases"], failure.item->name) && has_line(one["devices"], failure.latest->label);
    });
    if (finding == of_runs[run].end()) return true;
    if (seen.insert(&*finding).second && findings.size() < first_page.groups) {
      findings.push_back(describe_beginning(failure.last_good, *failure.first_bad));
      findings.back().update({{"device", failure.device->id}, {"finding", *finding}});
      if (failure.is_worse())
        findings.back()["bisect"] =
            bisect_command(*failure.device, failure.last_good, *failure.first_bad, {failure.item});
    }
    return false;
  });
  described.update(
      {{"count", count}, {"ungrouped", described["count"]}, {"findings", findings}, {"findingCount", seen.size()}});
  return described;
}

json describe_warnings(const Archive& archive) {
  json warnings = json::array();
  const std::set<std::int64_t> fresh = last_night(archive);
  for (const StoredRun& run : archive.runs()) {
    for (json& finding : fresh.contains(run.id) ? describe_findings(archive, run) : json::array()) {
      finding["host"] = run.host;
      if (finding["is_warning"] && warnings.size() < first_page.groups) warnings.push_back(finding);
    }
  }
  return warnings;
}

json describe_flaky(const Review& review) {
  json list = json::array();
  for (const history::Flaky& flaky : review.flaky) {
    json recent = json::array();
    for (const protocol::Status status : flaky.recent) {
      recent.push_back(to_string(status));
    }
    list.push_back({{"device", flaky.device->id},
                    {"name", flaky.item->name},
                    {"binding", flaky.item->binding},
                    {"recent", std::move(recent)},
                    {"failures", flaky.failures},
                    {"night", flaky.last_failure->run->night},
                    {"run", flaky.last_failure->run->id}});
  }
  return list;
}

json describe_absences(const Archive& archive, const Review& review, const std::vector<std::string>& nights) {
  json list = json::array();
  for (const history::Absence& absence : review.absences) {
    list.push_back({{"host", absence.host}, {"reason", absence.reason}});
  }
  std::map<std::string, const StoredRun*> last_runs;
  for (const StoredRun& run : archive.runs()) {
    // A shard's repeat is no shard itself.
    if (run.facts.contains(history::repeat_fact)) continue;
    const StoredRun*& last = last_runs[run.host];
    if (last == nullptr || run.night >= last->night) last = &run;
  }
  for (const auto& [host, run] : last_runs) {
    const auto nights_gone =
        static_cast<std::size_t>(nights.end() - std::upper_bound(nights.begin(), nights.end(), run->night));
    // A shard is due from whichever node is free.
    const bool is_due = run->shard.empty() || run->shard == "1/1";
    if (!is_due || nights_gone == 0 || nights_gone > history::nights_until_retired) continue;
    list.push_back({{"host", host}, {"reason", "it sent no run; its last is of " + run->night}});
  }
  return list;
}

json describe_busy_devices(const Review& review) {
  json list = json::array();
  for (const history::BusyDevice& busy : review.busy_devices) {
    list.push_back(history::describe(busy));
  }
  return list;
}

json describe_run(const Archive& archive, const StoredRun& run) {
  history::Database& database = archive.database();
  json described{{"id", run.id},
                 {"host", run.host},
                 {"started", run.started},
                 {"shard", run.shard},
                 {"complete", run.complete},
                 {"missing", run.missing},
                 {"facts", run.facts},
                 {"findings", describe_findings(archive, run)},
                 {"failures", json::array()},
                 {"deviceRuns", json::array()}};
  if (Rows row = database.query("seed_of_run", run.id); row.next()) described["seed"] = row.text(0);
  for (Rows row = database.query("failures_of_run", run.id, failures_per_run); row.next();) {
    json& failure = described["failures"].emplace_back();
    int column = 0;
    for (const char* name : {"label", "binding", "name", "status", "message"}) {
      failure[name] = row.text(column++);
    }
  }
  return described;
}

/// Each run's devices, with how many cases had each status.
class Tallies {
 public:
  void add(const history::Timeline& timeline) {
    for (std::size_t place = 0; place < timeline.tallies.size(); ++place) {
      const DeviceRun& device_run = timeline.device->device_runs[place];
      by_run_[device_run.run].push_back({timeline.device, &device_run, timeline.tallies[place]});
    }
  }

  void describe(const StoredRun& run, json& device_runs) {
    for (const auto& [device, device_run, tally] : by_run_[&run]) {
      json counts = json::object();
      for (int status = 0; status < protocol::status_count; ++status) {
        if (tally[status] > 0) counts[std::string(to_string(static_cast<protocol::Status>(status)))] = tally[status];
      }
      device_runs.push_back({{"device", device->id},
                             {"label", device_run->label},
                             {"name", device_run->name},
                             {"driver", device_run->driver},
                             {"counts", std::move(counts)}});
    }
  }

 private:
  struct Entry {
    const history::StoredDevice* device;
    const DeviceRun* device_run;
    std::array<int, protocol::status_count> tally;
  };

  std::map<const StoredRun*, std::vector<Entry>> by_run_;
};

void write_nights(const Archive& archive, Tallies& tallies, const Writer& write) {
  std::map<std::string, std::vector<const StoredRun*>> nights;
  for (const StoredRun& run : archive.runs()) {
    nights[run.night].push_back(&run);
  }
  for (const auto& [night, runs] : nights) {
    json list = json::array();
    for (const StoredRun* run : runs) {
      list.push_back(describe_run(archive, *run));
      tallies.describe(*run, list.back()["deviceRuns"]);
    }
    // The date becomes a file's name, so it is checked even though it comes from the history.
    write("night-" + support::parse_date(night), dump(list));
  }
}

json describe_summary(const Archive& archive, const Review& review, const StatusTable& grid) {
  json rows = json::array();
  for (const auto& [host, device, cells] : grid.rows()) {
    rows.push_back({{"host", host}, {"cells", cells}});
    if (device == nullptr) continue;
    const DeviceRun& latest = device->latest();
    rows.back().update({{"id", device->id}, {"label", latest.label}, {"name", latest.name}});
  }
  const auto changes = [&](Change::State state, bool is_new) {
    return describe_groups(archive, review.changes, first_page,
                           [=](const Change& change) { return change.state == state && change.is_new == is_new; });
  };
  return {{"version", GPUASSAY_VERSION},
          {"written", support::format_time(std::time(nullptr))},
          {"lastStarted", archive.runs().empty() ? "" : archive.runs().back().started},
          {"nights", grid.nights()},
          {"rows", std::move(rows)},
          {"newFailures", describe_failures(archive, review, true)},
          {"oldFailures", describe_failures(archive, review, false)},
          {"warnings", describe_warnings(archive)},
          {"losses", describe_groups(archive, review.losses, first_page, [](const auto&) { return true; })},
          {"recoveries", describe_groups(archive, review.recoveries, first_page, [](const auto&) { return true; })},
          {"newChanges", changes(Change::State::open, true)},
          {"oldChanges", changes(Change::State::open, false)},
          {"doubts", describe_groups(archive, review.changes, first_page, std::mem_fn(&Change::is_in_doubt))},
          {"suspects", changes(Change::State::suspected, false)},
          {"absences", describe_absences(archive, review, grid.nights())},
          {"busyDevices", describe_busy_devices(review)},
          {"flakyCount", review.flaky.size()}};
}

}  // namespace

std::string dump(const json& value) {
  return value.dump(-1, ' ', true, json::error_handler_t::replace);
}

std::string as_string_literal(const std::string& text) {
  return dump(json(text));
}

void write_data(const Archive& archive, double threshold, const Writer& write) {
  StatusTable grid(archive);
  Tallies tallies;
  json latest = json::object();
  const Review review(archive, last_night(archive), threshold, [&](const auto& timeline, const auto& fits) {
    latest[std::to_string(timeline.device->id)] = write_device(timeline, fits, write);
    grid.add(timeline);
    tallies.add(timeline);
  });
  grid.finish(review);
  write_nights(archive, tallies, write);
  write("latest", dump(latest));
  write("flaky", dump(describe_flaky(review)));
  write("changes", dump(describe_groups(archive, review.changes, everything, [](const auto&) { return true; })));
  json summary = describe_summary(archive, review, grid);
  summary["threshold"] = threshold;
  for (const auto& [id, measurements] : latest.items()) {
    summary["measured"][id] = measurements.size();
    std::ranges::copy_if(measurements, std::back_inserter(summary["peaks"][id] = json::array()),
                         [](const json& one) { return one["ofPeak"] > 0; });
  }
  write("summary", dump(summary));
}

}  // namespace gpuassay::dashboard
