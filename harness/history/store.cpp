#include "history/store.hpp"

#include "history/device_identity.hpp"
#include "history/schema.hpp"
#include "protocol/text.hpp"

namespace gpuassay::history {
namespace {

constexpr std::size_t longest_message = 2000;

std::string as_lines(const std::vector<std::string>& entries) {
  std::string lines;
  for (const std::string& entry : entries) {
    lines += (lines.empty() ? "" : "\n") + printable_name(entry);
  }
  return lines;
}

std::vector<std::int64_t> add_visits(Database& database, const Run& run, std::int64_t run_id) {
  std::vector<std::int64_t> known_ids;
  std::vector<Identity> known;
  for (Rows rows = database.query("devices_of_host", run.host); rows.next();) {
    known_ids.push_back(rows.integer(0));
    known.push_back({rows.text(1), rows.text(2), rows.text(3)});
  }
  const std::vector<Identity> present = identify(run.devices);
  const std::vector<std::optional<std::size_t>> places = match_devices(known, present);
  std::vector<std::int64_t> visits;
  for (std::size_t index = 0; index < present.size(); ++index) {
    const Device& device = run.devices[index];
    const std::optional<std::size_t> place = places[index];
    if (!place) database.change("add_device", run.host, present[index].model, present[index].address, device.api);
    const std::int64_t device_id = place ? known_ids[*place] : database.last_row_id();
    database.change("set_address", present[index].address, device_id);
    database.change("add_visit", run_id, device_id, device.id, device.name, device.driver);
    visits.push_back(database.last_row_id());
  }
  return visits;
}

std::int64_t item_id(Database& database, const Subject& subject) {
  if (Rows found = database.query("find_item", subject.binding, subject.name); found.next()) return found.integer(0);
  database.change("add_item", subject.binding, subject.name);
  return database.last_row_id();
}

std::optional<std::int64_t> add_run(Database& database, const Run& run) {
  if (database.change("add_run", run.digest, run.host, run.started, run.night, run.seed, run.shard, run.complete,
                      run.missing, printable_name(run.file)) == 0) {
    return std::nullopt;
  }
  const std::int64_t id = database.last_row_id();
  for (const auto& [name, value] : run.facts) {
    database.change("add_fact", id, name, value);
  }
  const std::vector<std::int64_t> visits = add_visits(database, run, id);
  for (const auto& [subject, status, message, peak_bytes] : run.results) {
    database.change("add_result", visits[subject.device], item_id(database, subject), to_string(status), peak_bytes,
                    is_failure(status) ? protocol::shortened(message, longest_message) : "");
  }
  for (const Measurement& measured : run.measurements) {
    // What has no time to trust must never become a baseline.
    if (measured.seconds <= 0) continue;
    database.change("add_measurement", visits[measured.subject.device], item_id(database, measured.subject),
                    measured.seconds, measured.seconds_low, measured.seconds_high, measured.bytes_per_second,
                    measured.fraction_of_copy, measured.peak_bytes);
  }
  for (const Finding& finding : run.findings) {
    database.change("add_finding", id, finding.cause, finding.blame, finding.advice, finding.rerun,
                    as_lines(finding.evidence), as_lines(finding.cases), as_lines(finding.devices));
  }
  return id;
}

}  // namespace

std::vector<std::optional<std::int64_t>> add_runs(Database& database, const std::vector<Run>& runs) {
  Transaction transaction(database, Transaction::Access::write);
  require_known_schema(database);
  std::vector<std::optional<std::int64_t>> ids;
  ids.reserve(runs.size());
  for (const Run& run : runs) {
    ids.push_back(add_run(database, run));
  }
  transaction.commit();
  return ids;
}

}  // namespace gpuassay::history
