// gpuassay's own report.json.

#include <fmt/core.h>

#include <algorithm>

#include "gpuassay/byte_size.hpp"
#include "history/calendar.hpp"
#include "history/json_value.hpp"
#include "history/read_run.hpp"
#include "history/statistics.hpp"

namespace gpuassay::history {
namespace {

constexpr int newest_schema = 1;

void read_header(const JsonValue& header, Run& run) {
  const std::optional<std::time_t> started = parse_time(header["started"].required().text());
  if (!started) header["started"].refuse("a time such as 2026-03-01T02:00:00Z");
  run.started = format_time(*started);
  run.seconds = header["seconds"].amount();
  run.host = header["host"].spelled();
  run.seed = header["seed"].spelled();
  run.shard = header["shard"].spelled();
  run.complete = header["complete"].flag(true);
  const std::uint64_t budget = header["memory_budget"].bytes();
  run.facts = {{"commit", header["commit"].spelled()},
               {"gpuassay", header["version"].spelled()},
               {"tier", header["tier"].spelled()},
               {"memory budget", budget > 0 ? format_bytes(budget) : ""}};
  for (const JsonValue& library : header["libraries"].items()) {
    std::string& all = run.facts["libraries"];
    all += (all.empty() ? "" : "; ") + library.spelled();
  }
  for (const std::string& binding : header["bindings"].keys()) {
    run.facts["binding " + printable_name(binding)] = header["bindings"][binding].spelled();
  }
}

Device read_device(const JsonValue& entry) {
  Device device{.id = entry["id"].name(),
                .name = entry["name"].spelled(),
                .api = entry["api"].name(),
                .driver_name = entry["driver_name"].spelled(),
                .driver = entry["driver"].spelled(),
                .hardware = entry["hardware"].spelled(),
                .kind = entry["kind"].spelled()};
  if (device.name.empty()) device.name = device.id;
  if (device.driver_name.empty()) {
    // The driver's name is the part of "opencl:pocl:0" or "cuda:0" before the index.
    const std::string stem = device.id.substr(0, device.id.rfind(':'));
    device.driver_name = stem.substr(stem.rfind(':') + 1);
  }
  return device;
}

/// Reads what entries are of.
class Subjects {
 public:
  explicit Subjects(std::vector<Device>& devices) : devices_(devices) {
    for (const Device& device : devices) {
      if (!places_.emplace(device.id, places_.size()).second)
        throw BadInput("lists the device " + device.id + " twice");
    }
  }

  Subject read(const JsonValue& entry, const char* name_key) {
    const std::string id = entry["device"].name();
    const auto [place, is_unlisted] = places_.emplace(id, devices_.size());
    // A driver that crashed while it was listed has results, but no devices.
    if (is_unlisted) devices_.push_back({.id = id, .name = id});
    Subject subject{place->second, entry["binding"] ? entry["binding"].name() : "cpp", entry[name_key].name()};
    // Two suites may each have a case of one name.
    const int count = ++counts_[name_key][subject];
    if (count > 1) subject.name += fmt::format(" #{}", count);
    return subject;
  }

 private:
  std::vector<Device>& devices_;
  std::map<std::string, std::size_t> places_;
  std::map<std::string, std::map<Subject, int>> counts_;
};

protocol::Status read_status(const JsonValue& value) {
  if (const std::optional<protocol::Status> status = status_named(value.required().text())) return *status;
  value.refuse("a status such as \"pass\"");
}

Measurement read_measurement(const JsonValue& entry, Subject subject, const Device& device) {
  Measurement measurement{.subject = std::move(subject),
                          .seconds = entry["seconds"].amount(),
                          .seconds_low = entry["seconds_low"].amount(),
                          .seconds_high = entry["seconds_high"].amount(),
                          .samples = entry["samples"].positive_amounts(),
                          .bytes_per_second = entry["bytes_per_second"].amount(),
                          .fraction_of_copy = entry["fraction_of_copy"].amount(),
                          .peak_bytes = entry["peak_bytes"].bytes()};
  if (!device.is_gpu() || entry["clock"].text() == "host") {
    measurement.other_load = entry["conditions"]["other_load"].amount();
  }
  if (measurement.samples.empty() && entry["throttled_samples"].amount() > 0) measurement.seconds = 0;
  if (measurement.seconds == 0 && !measurement.samples.empty()) measurement.seconds = median(measurement.samples);
  return measurement;
}

Finding read_finding(const JsonValue& entry) {
  return {.cause = entry["cause"].required().text(),
          .blame = entry["blame"].text(),
          .advice = entry["advice"].text(),
          .rerun = entry["rerun"].text(),
          .evidence = entry["evidence"].is_list() ? entry["evidence"].texts() : std::vector{entry["evidence"].text()},
          .cases = entry["cases"].texts(),
          .devices = entry["devices"].texts()};
}

}  // namespace

Run read_report(const JsonValue& document) {
  const double schema = document["schema"].amount();
  if (schema < 1 || schema > newest_schema) {
    throw BadInput(fmt::format("has schema {}, and this gpuassay reads schema {}; a later release may read it", schema,
                               newest_schema));
  }
  Run run;
  read_header(document["run"], run);
  for (const JsonValue& entry : document["devices"].required().items()) {
    run.devices.push_back(read_device(entry));
  }
  Subjects subjects(run.devices);
  for (const JsonValue& entry : document["results"].required().items()) {
    run.results.push_back({subjects.read(entry, "case"), read_status(entry["status"]), entry["message"].text(),
                           entry["peak_bytes"].bytes()});
  }
  for (const JsonValue& entry : document["measurements"].items()) {
    const Subject subject = subjects.read(entry, "name");
    run.measurements.push_back(read_measurement(entry, subject, run.devices[subject.device]));
  }
  const auto is_disturbed = [](const Measurement& measurement) { return measurement.other_load > notable_load; };
  const std::size_t disturbed = std::count_if(run.measurements.begin(), run.measurements.end(), is_disturbed);
  if (2 * disturbed > run.measurements.size()) run.facts["other work"] = "during most timings";
  for (const JsonValue& entry : document["findings"].items()) {
    run.findings.push_back(read_finding(entry));
  }
  return run;
}

}  // namespace gpuassay::history
