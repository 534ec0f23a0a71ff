// The JSON of Google Benchmark, from version 1.5 on.

#include <fmt/core.h>

#include <algorithm>

#include "gpuassay/byte_size.hpp"
#include "history/read_run.hpp"
#include "history/statistics.hpp"
#include "support/calendar.hpp"
#include "support/text.hpp"

namespace gpuassay::history {
namespace {

using protocol::Status;
using record::JsonValue;

/// All the rows of one benchmark.
struct Rows {
  std::string name = {};
  Status status = Status::pass;
  std::string message = {};
  std::vector<double> samples = {};
  std::vector<double> rates = {};
  std::map<std::string, double> aggregates = {};
  double repetitions = 0;
  std::size_t failures = 0;
  std::uint64_t peak_bytes = 0;
};

double seconds_of(const JsonValue& row) {
  static const std::map<std::string, double> units{{"", 1e-9}, {"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}};
  const auto unit = units.find(row["time_unit"].text());
  if (unit == units.end()) row["time_unit"].refuse("ns, us, ms or s");
  return row["real_time"].amount() * unit->second;
}

// A counter may have any name and sign, so one that is not what its name suggests is passed over.
double counter(const JsonValue& value) {
  return std::max(value.number(), 0.0);
}

void add_row(const JsonValue& row, Rows& rows) {
  if (row["error_occurred"].flag(false)) {
    rows.status = Status::fail;
    ++rows.failures;
    rows.message = row["error_message"].text();
    return;
  }
  // A counter may be called "skipped" too.
  if (row["skipped"].spelled() == "true") {
    if (rows.status == Status::fail) return;
    rows.status = Status::unsupported;
    rows.message = row["skip_message"].text();
    return;
  }
  const std::vector<std::string> keys = row.keys();
  if (std::find(keys.begin(), keys.end(), "real_time") == keys.end()) row["real_time"].required();
  const std::string aggregate = row["aggregate_name"].text();
  const double rate = counter(row["bytes_per_second"]);
  if (aggregate.empty()) {
    if (const double seconds = seconds_of(row); seconds > 0) rows.samples.push_back(seconds);
    if (rate > 0) rows.rates.push_back(rate);
    const double peak = counter(row["max_bytes_used"]);
    if (peak < 0x1p62) rows.peak_bytes = std::max(rows.peak_bytes, static_cast<std::uint64_t>(peak));
  } else if (aggregate == "median" || aggregate == "mean" || aggregate == "stddev") {
    rows.aggregates[aggregate] = seconds_of(row);
    // Not every version fills in "repetitions", but each gives the count as an aggregate's iterations.
    rows.repetitions = row[row["repetitions"].amount() > 0 ? "repetitions" : "iterations"].amount();
    if (rate > 0 && aggregate != "stddev" && rows.samples.empty()) rows.rates.assign(1, rate);
  }
}

std::string benchmark_name(const JsonValue& row) {
  if (row["run_name"]) return row["run_name"].name();
  std::string name = row["name"].name();
  const std::string suffix = "_" + row["aggregate_name"].text();
  if (suffix.size() > 1 && name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  return name;
}

std::vector<Rows> gather(const JsonValue& list) {
  std::vector<Rows> benchmarks;
  std::map<std::string, std::size_t> places;
  std::map<std::string, int> uses;
  for (const JsonValue& row : list.items()) {
    // A fit of complexity has no time of its own.
    const std::string aggregate = row["aggregate_name"].text();
    if (row["big_o"] || aggregate == "BigO" || aggregate == "RMS") continue;
    const std::string name = benchmark_name(row);
    const std::string key =
        fmt::format("{} {} {}", row["family_index"].spelled(), row["per_family_instance_index"].spelled(), name);
    const auto [place, is_new] = places.emplace(key, benchmarks.size());
    if (is_new) {
      const int use = ++uses[name];
      benchmarks.push_back({use == 1 ? name : fmt::format("{} #{}", name, use)});
    }
    add_row(row, benchmarks[place->second]);
  }
  return benchmarks;
}

protocol::Measurement measurement_of(Rows& rows) {
  protocol::Measurement measurement{
      .name = rows.name, .bytes_per_second = median(rows.rates), .peak_bytes = rows.peak_bytes};
  measurement.samples = rows.samples;
  const double centre = rows.aggregates["median"] > 0 ? rows.aggregates["median"] : rows.aggregates["mean"];
  set_time(measurement, centre, rows.aggregates["stddev"], rows.repetitions);
  return measurement;
}

// The file does not name the processor, so these are all that tell one from another.
Facts caches_of(const JsonValue& context) {
  Facts caches;
  if (!context["caches"].is_list()) return caches;
  for (const JsonValue& cache : context["caches"].items()) {
    if (!cache.is_object() || cache["size"].number() <= 0 || cache["size"].number() > 0x1p62) continue;
    caches[fmt::format("L{} {} cache", cache["level"].spelled(), cache["type"].spelled())] =
        format_bytes(static_cast<std::size_t>(cache["size"].number()));
  }
  return caches;
}

Facts facts_of(const JsonValue& context) {
  Facts facts;
  for (const std::string& key : context.keys()) {
    // These differ from each run to the next, or are kept elsewhere.
    if (key == "date" || key == "host_name" || key == "mhz_per_cpu" || key == "executable") continue;
    facts[support::printable_name(key)] = context[key].spelled();
  }
  return facts;
}

}  // namespace

LoadedRun read_google_benchmark(const JsonValue& document) {
  const JsonValue context = document["context"];
  LoadedRun run{{{.host = context["host_name"].spelled()}}, LoadedRun::Format::google_benchmark};
  run.facts = facts_of(context);
  run.processor = caches_of(context);
  run.hardware["num_cpus"] = context["num_cpus"].spelled();
  run.clock_mhz = context["mhz_per_cpu"].number();
  run.devices = {
      {.id = "cpu", .name = "Google Benchmark", .api = imported_api, .hardware = "host", .kind = protocol::Kind::cpu}};
  if (const std::optional<std::time_t> started = support::parse_time(context["date"].spelled())) {
    run.started = support::format_time(*started);
  }
  // Two programs may each have a benchmark of one name, so the program stands where a binding would.
  run.program = context["executable"].spelled();
  const std::string program = run.program.substr(run.program.find_last_of("/\\") + 1);
  for (Rows& rows : gather(document["benchmarks"])) {
    const record::Place place{"cpu", program.empty() ? "benchmark" : program};
    const bool has_some = rows.failures > 0 && !rows.samples.empty();
    if (has_some)
      rows.message = fmt::format("{} of {} repetitions failed: {}", rows.failures, rows.failures + rows.samples.size(),
                                 rows.message);
    run.results.push_back({place, {.name = rows.name, .status = rows.status, .message = rows.message}});
    if (rows.status == Status::pass || has_some) run.measurements.push_back({place, measurement_of(rows)});
  }
  return run;
}

}  // namespace gpuassay::history
