#include "history/store.hpp"

#include <nlohmann/json.hpp>

#include "history/device_identity.hpp"
#include "history/schema.hpp"
#include "support/text.hpp"

namespace gpuassay::history {
namespace {

constexpr std::size_t longest_message = 2000;

std::string as_lines(const std::vector<std::string>& entries) {
  std::string lines;
  for (const std::string& entry : entries) {
    lines += (lines.empty() ? "" : "\n") + support::printable_name(entry);
  }
  return lines;
}

std::vector<std::int64_t> add_device_runs(Database& database, const LoadedRun& run, std::int64_t run_id) {
  std::vector<std::int64_t> known_ids;
  std::vector<Identity> known;
  for (Rows rows = database.query("devices_of_host", run.host); rows.next();) {
    known_ids.push_back(rows.integer(0));
    known.push_back({rows.text(1), rows.text(2), rows.text(3)});
  }
  const std::vector<Identity> present = identify(run.devices);
  const std::vector<std::optional<std::size_t>> places = match_devices(known, present);
  std::vector<std::int64_t> device_runs;
  for (std::size_t index = 0; index < present.size(); ++index) {
    const protocol::DeviceRecord& device = run.devices[index];
    const std::optional<std::size_t> place = places[index];
    if (!place) database.change("add_device", run.host, present[index].model, present[index].address, device.api);
    const std::int64_t device_id = place ? known_ids[*place] : database.last_row_id();
    database.change("set_address", present[index].address, device_id);
    database.change("add_visit", run_id, device_id, device.id, device.name, device.driver);
    device_runs.push_back(database.last_row_id());
  }
  return device_runs;
}

std::int64_t item_id(Database& database, const auto& entry, bool is_peer = false) {
  if (Rows found = database.query("find_item", entry.binding, entry.name); found.next()) return found.integer(0);
  database.change("add_item", entry.binding, entry.name, is_peer);
  return database.last_row_id();
}

std::string details_of(const record::Measurement& measured) {
  if (!measured.is_users) return "";
  return nlohmann::json{
      {"axes", measured.axes}, {"choices", measured.choices}, {"counts", measured.counts}, {"limits", measured.limits}}
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<std::int64_t> add_run(Database& database, const LoadedRun& run) {
  if (database.change("add_run", run.digest, run.host, run.started, run.night, run.seed, run.shard, run.complete,
                      run.missing, support::printable_name(run.file)) == 0) {
    return std::nullopt;
  }
  const std::int64_t id = database.last_row_id();
  for (const auto& [name, value] : run.facts) {
    database.change("add_fact", id, name, value);
  }
  const std::vector<std::int64_t> device_runs = add_device_runs(database, run, id);
  for (const record::Result& result : run.results) {
    database.change("add_result", device_runs[run.index_of(result)], item_id(database, result),
                    to_string(result.status), result.peak_bytes,
                    is_failure(result.status) ? support::shortened(result.message, longest_message) : "");
  }
  for (const record::Measurement& measured : run.measurements) {
    // What has no time to trust must never become a baseline.
    if (measured.seconds <= 0) continue;
    database.change("add_measurement", device_runs[run.index_of(measured)],
                    item_id(database, measured, !measured.peer.empty()), measured.seconds, measured.seconds_low,
                    measured.seconds_high, measured.bytes_per_second, measured.fraction_of_copy, measured.peak_bytes,
                    measured.fraction_of_peak, details_of(measured), other_load(measured), measured.method,
                    is_transfer(measured.traffic) ? measured.fraction_of_limit : 0);
  }
  for (const record::Finding& finding : run.findings) {
    std::vector<std::string> evidence = finding.evidence;
    if (!finding.rule.empty()) evidence.insert(evidence.begin(), "rule: " + finding.rule);
    database.change("add_finding", id, finding.cause, std::string(to_string(finding.blame)), finding.advice,
                    finding.rerun, as_lines(evidence), as_lines(finding.cases), as_lines(finding.devices),
                    finding.is_warning);
  }
  return id;
}

}  // namespace

std::vector<std::optional<std::int64_t>> add_runs(Database& database, const std::vector<LoadedRun>& runs) {
  Transaction transaction(database, Transaction::Access::write);
  require_known_schema(database);
  std::vector<std::optional<std::int64_t>> ids;
  ids.reserve(runs.size());
  for (const LoadedRun& run : runs) {
    ids.push_back(add_run(database, run));
  }
  transaction.commit();
  return ids;
}

}  // namespace gpuassay::history
