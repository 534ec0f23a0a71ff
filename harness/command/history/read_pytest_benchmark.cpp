// The JSON that pytest-benchmark writes for --benchmark-json and --benchmark-save.

#include <fmt/core.h>

#include "history/read_run.hpp"
#include "support/calendar.hpp"

namespace gpuassay::history {

LoadedRun read_pytest_benchmark(const record::JsonValue& document) {
  const record::JsonValue machine = document["machine_info"];
  LoadedRun run{{{.host = machine["node"].spelled()}}, LoadedRun::Format::pytest_benchmark};
  run.devices = {
      {.id = "cpu", .name = "pytest-benchmark", .api = imported_api, .hardware = "host", .kind = protocol::Kind::cpu}};
  run.facts = {{"Python", machine["python_version"].spelled()}, {"pytest-benchmark", document["version"].spelled()}};
  // Outside a repository it is a word, such as "unversioned".
  const std::string commit = document["commit_info"]["id"].spelled();
  if (commit.find_first_not_of("0123456789abcdef") == std::string::npos) run.facts["commit"] = commit;
  run.processor["architecture"] = machine["machine"].spelled();
  if (const record::JsonValue cpu = machine["cpu"]; cpu.is_object()) {
    run.processor["processor"] = cpu["brand_raw"].spelled();
    run.hardware["L3 cache, bytes"] = cpu["l3_cache_size"].spelled();
    run.hardware["cores"] = cpu["count"].spelled();
    if (const auto clock = cpu["hz_advertised"]; clock.is_list() && !clock.items().empty())
      run.clock_mhz = clock.items()[0].number() / 1e6;
  }
  if (const auto started = support::parse_time(document["datetime"].spelled()))
    run.started = support::format_time(*started);
  std::map<std::string, int> uses;
  for (const record::JsonValue& benchmark : document["benchmarks"].items()) {
    const record::Place place{"cpu", "pytest"};
    const record::JsonValue figures = benchmark["stats"].required();
    protocol::Measurement measured{.name = benchmark["fullname"].name()};
    if (const int use = ++uses[measured.name]; use > 1) measured.name += fmt::format(" #{}", use);
    if (figures["data"]) measured.samples = figures["data"].positive_amounts();
    set_time(measured, figures["median"].required().amount(), figures["stddev"].amount(), figures["rounds"].amount());
    run.results.push_back({place, {.name = measured.name, .status = protocol::Status::pass}});
    run.measurements.push_back({place, std::move(measured)});
  }
  return run;
}

}  // namespace gpuassay::history
