// The JSON of nvbench, in version 1 of its format.

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "gpuassay/byte_size.hpp"
#include "history/read_run.hpp"

namespace gpuassay::history {
namespace {

using record::JsonValue;

constexpr std::size_t most_devices = 1024;

// By tag. Numbers are written as text, so that they lose no digits. A single sample's deviation is infinite.
std::map<std::string, double> summaries_of(const JsonValue& state) {
  std::map<std::string, double> values;
  for (const JsonValue& summary : state["summaries"].items()) {
    for (const JsonValue& datum : summary["data"].items()) {
      if (datum["name"].spelled() != "value" || datum["type"].spelled() == "string" || !datum["value"]) continue;
      const std::string text = datum["value"].spelled();
      double value = 0;
      if (text.empty() ||
          std::from_chars(text.data(), text.data() + text.size(), value).ptr != text.data() + text.size())
        datum["value"].refuse("a number");
      if (std::isfinite(value) && value > 0) values[summary["tag"].name()] = value;
    }
  }
  return values;
}

// Single runs with a flushed cache are what it measures by default.
protocol::Measurement measurement_of(const std::string& name, std::map<std::string, double> values) {
  protocol::Measurement measured{.name = name, .bytes_per_second = values["nv/cold/bw/global/bytes_per_second"]};
  for (const auto& [kind, clock] : {std::pair("cold", "gpu"), {"batch", "gpu"}, {"cpu_only", "cpu"}}) {
    const std::string stem = fmt::format("nv/{}/time/{}/", kind, clock);
    const double mean = values[stem + "mean"];
    if (mean == 0) continue;
    const double deviation = values[stem + "stdev/relative"] * mean;
    set_time(measured, mean, deviation, deviation > 0 ? values[fmt::format("nv/{}/sample_size", kind)] : 1);
    break;
  }
  if (const double rate = values["nv/cold/bw/item_rate"]; rate > 0) measured.counts["item"] = rate * measured.seconds;
  return measured;
}

void add_devices(const JsonValue& document, LoadedRun& run) {
  const std::vector<JsonValue> devices = document["devices"].items();
  if (devices.size() > most_devices) throw record::BadInput(fmt::format("has over {} devices", most_devices));
  for (const JsonValue& device : devices) {
    const std::string id = "gpu:" + device["id"].required().spelled();
    if (run.index_of({id}) < run.devices.size()) throw record::BadInput("lists the device " + id + " twice");
    run.devices.push_back({.id = id, .name = device["name"].name(), .api = imported_api, .kind = protocol::Kind::gpu});
    run.hardware["multiprocessors of " + id] = device["number_of_sms"].spelled();
    run.hardware["clock of " + id + ", Hz"] = device["sm_default_clock_rate"].spelled();
    if (device["global_memory_size"])
      run.hardware["memory of " + id] = format_bytes(device["global_memory_size"].bytes());
  }
}

}  // namespace

LoadedRun read_nvbench(const JsonValue& document) {
  const JsonValue version = document["meta"]["version"].required();
  if (version["json"]["major"].number() != 1)
    version["json"]["major"].refuse("1, the version of nvbench's format that gpuassay reads");
  LoadedRun run{{}, LoadedRun::Format::nvbench};
  run.facts["nvbench"] = version["nvbench"]["string"].spelled();
  add_devices(document, run);
  const std::vector<JsonValue> arguments = document["meta"]["argv"].items();
  run.program = arguments.empty() ? "" : arguments[0].spelled();
  const std::string program = run.program.substr(run.program.find_last_of("/\\") + 1);
  std::map<std::pair<std::string, std::string>, int> uses;
  for (const JsonValue& benchmark : document["benchmarks"].items()) {
    for (const JsonValue& state : benchmark["states"].items()) {
      record::Place place{"gpu:" + state["device"].spelled(), program.empty() ? "nvbench" : program};
      if (run.index_of(place) == run.devices.size()) place.device = "cpu";
      if (run.index_of(place) == run.devices.size())
        run.devices.push_back({.id = "cpu", .name = "nvbench", .api = imported_api, .kind = protocol::Kind::cpu});
      std::string name = benchmark["name"].name();
      for (const JsonValue& axis : state["axis_values"].items()) {
        name += fmt::format("/{}:{}", axis["name"].name(), axis["value"].spelled());
      }
      if (const int use = ++uses[{place.device, name}]; use > 1) name += fmt::format(" #{}", use);
      protocol::Result result{.name = name, .status = protocol::Status::pass};
      if (state["is_skipped"].flag(false)) {
        result.message = state["skip_reason"].text();
        // It gives an exception as a reason to skip.
        result.status =
            result.message.starts_with("Unexpected error") ? protocol::Status::fail : protocol::Status::unsupported;
      } else {
        run.measurements.push_back({place, measurement_of(name, summaries_of(state))});
      }
      run.results.push_back({place, result});
    }
  }
  return run;
}

}  // namespace gpuassay::history
