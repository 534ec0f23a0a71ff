// Prepares gpuassay's own record of a run for comparing and storing.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "gpuassay/byte_size.hpp"
#include "history/other_load.hpp"
#include "history/read_run.hpp"
#include "support/median.hpp"

namespace gpuassay::history {
namespace {

// Each entry's device is searched for among them.
constexpr std::size_t most_devices = 1024;

Facts facts_of(const record::Header& run) {
  Facts facts{{"commit", run.commit},
              {"gpuassay", run.version},
              {"tier", run.tier},
              {selection_fact, run.selection},
              {size_fact, run.size ? std::to_string(*run.size) : ""},
              {budget_fact, run.memory_budget.value_or(0) > 0 ? format_bytes(run.memory_budget.value_or(0)) : ""}};
  for (const std::string& library : run.libraries) {
    facts["libraries"] += (facts["libraries"].empty() ? "" : "; ") + library;
  }
  for (const auto& [binding, version] : run.bindings) {
    facts["binding " + binding] = version;
  }
  return facts;
}

void complete_devices(std::vector<protocol::DeviceRecord>& devices) {
  std::set<std::string> ids;
  for (protocol::DeviceRecord& device : devices) {
    if (!ids.insert(device.id).second) throw record::BadInput("lists the device " + device.id + " twice");
    if (device.name.empty()) device.name = device.id;
    // The driver's name is the part of "opencl:pocl:0" or "cuda:0" before the index.
    const std::string stem = device.id.substr(0, device.id.rfind(':'));
    if (device.driver_name.empty()) device.driver_name = stem.substr(stem.rfind(':') + 1);
  }
}

template <class Entry>
void make_distinct(std::vector<Entry>& entries, LoadedRun& run) {
  std::map<Subject, int> counts;
  for (Entry& entry : entries) {
    const std::size_t device = run.index_of(entry);
    // A driver that crashed while it was listed has results, but no devices.
    if (device == run.devices.size()) run.devices.push_back({.id = entry.device, .name = entry.device});
    if (run.devices.size() > most_devices) throw record::BadInput(fmt::format("has over {} devices", most_devices));
    // Two suites may each have a case of one name.
    const int count = ++counts[{device, entry.binding, entry.name}];
    if (count > 1) entry.name += fmt::format(" #{}", count);
  }
}

// The load is the whole host's, so a time that has no record of it may have met the highest that the run saw.
void complete_loads(LoadedRun& run) {
  double highest = 0;
  for (const record::Measurement& measured : run.measurements) {
    highest = std::max(highest, other_load(measured));
  }
  std::size_t disturbed = 0;
  for (record::Measurement& measured : run.measurements) {
    measured.conditions.try_emplace("other_load", highest);
    const bool has_gpus_timer = is_gpu(run.devices[run.index_of(measured)]) && measured.clock != "host";
    if (has_gpus_timer) measured.conditions.erase("other_load");
    disturbed += other_load(measured) > notable_load ? 1 : 0;
  }
  if (2 * disturbed > run.measurements.size()) run.facts[other_work_fact] = "during most timings";
}

}  // namespace

LoadedRun read_report(const record::JsonValue& document) {
  return prepare_run(record::read_json(document));
}

LoadedRun prepare_run(record::Run record) {
  LoadedRun run{std::move(record)};
  run.facts = facts_of(run);
  complete_devices(run.devices);
  make_distinct(run.results, run);
  make_distinct(run.measurements, run);
  complete_loads(run);
  for (record::Measurement& measured : run.measurements) {
    if (measured.samples.empty() && measured.throttled_samples > 0) measured.seconds = 0;
    if (measured.seconds == 0) measured.seconds = support::median(measured.samples);
  }
  return run;
}

}  // namespace gpuassay::history
