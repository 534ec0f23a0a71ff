#include <nlohmann/json.hpp>
#include <set>

#include "protocol/records_json.hpp"
#include "reports/report.hpp"

namespace gpuassay::reports {
namespace {

using nlohmann::json;
using supervisor::Outcome;

constexpr int schema_version = 1;

std::string dump(const json& value, int indent) {
  return value.dump(indent, ' ', false, json::error_handler_t::replace) + "\n";
}

json describe_run(const Report& report) {
  const supervisor::Settings& settings = report.settings;
  json bindings = json::object();
  for (const Outcome& outcome : report.outcomes) {
    const supervisor::Suite& suite = *outcome.task.suite;
    if (!suite.command.empty()) bindings[suite.binding] = suite.version;
  }
  return {{"seed", settings.seed},
          {"started", report.started},
          {"seconds", report.seconds},
          {"host", report.host},
          {"version", GPUASSAY_VERSION},
          {"commit", report.commit.empty() ? json() : json(report.commit)},
          {"shard", report.shard},
          {"libraries", report.libraries},
          {"bindings", bindings},
          {"complete", report.complete},
          {"tier", to_string(settings.tier)},
          {"memory_budget", settings.memory_budget ? json(*settings.memory_budget) : json()}};
}

json describe(const Outcome& outcome) {
  const protocol::Result& result = outcome.result;
  return {{"case", result.name},
          {"device", outcome.task.target->device.id},
          {"binding", outcome.task.suite->binding},
          {"status", to_string(result.status)},
          {"symptom", to_string(result.symptom)},
          {"message", result.message},
          {"seconds", result.seconds},
          {"needs_bytes", outcome.task.info->needs_bytes},
          {"peak_bytes", result.peak_bytes},
          {"leaked_bytes", result.leaked_bytes},
          {"digest", result.digest},
          {"log", outcome.log.empty() ? json() : json(log_path(outcome))}};
}

json describe(const diagnosis::Finding& finding) {
  std::vector<std::string> cases;
  std::set<std::string> seen;
  std::set<std::string> devices;
  std::set<std::string> bindings;
  for (const Outcome* failure : finding.failures) {
    if (seen.insert(failure->result.name).second) cases.push_back(failure->result.name);
    devices.insert(failure->task.target->device.id);
    bindings.insert(failure->task.suite->binding);
  }
  return {{"cause", finding.cause},       {"blame", to_string(finding.blame)},
          {"evidence", finding.evidence}, {"advice", finding.advice},
          {"rerun", finding.rerun},       {"cases", cases},
          {"devices", devices},           {"bindings", bindings}};
}

json describe(const std::vector<protocol::DeviceRecord>& devices) {
  json list = json::array();
  for (const protocol::DeviceRecord& device : devices) {
    list.push_back(as_json(device));
  }
  return list;
}

void add_figures(const Outcome& outcome, json& document) {
  const std::string& device = outcome.task.target->device.id;
  for (const protocol::Measurement& measurement : outcome.measurements) {
    json entry = as_json(measurement);
    entry.erase("peer");
    entry.update({{"device", device}, {"binding", binding_of(outcome, measurement)}});
    document["measurements"].push_back(std::move(entry));
  }
  for (const protocol::Headroom& headroom : outcome.headroom) {
    json entry = as_json(headroom);
    entry.update({{"device", device}, {"binding", outcome.task.suite->binding}});
    document["headroom"].push_back(std::move(entry));
  }
}

}  // namespace

std::string format_json(const Report& report) {
  json document{{"schema", schema_version}, {"run", describe_run(report)}, {"devices", describe(report.devices)},
                {"results", json::array()}, {"findings", json::array()},   {"measurements", json::array()},
                {"headroom", json::array()}};
  for (const Outcome& outcome : report.outcomes) {
    document["results"].push_back(describe(outcome));
    add_figures(outcome, document);
  }
  for (const diagnosis::Finding& finding : report.findings) {
    document["findings"].push_back(describe(finding));
  }
  return dump(document, 1);
}

std::string format_json_line(const Outcome& outcome) {
  return dump(describe(outcome), -1);
}

std::string format_json(const std::vector<protocol::DeviceRecord>& devices) {
  return dump(describe(devices), 2);
}

}  // namespace gpuassay::reports
