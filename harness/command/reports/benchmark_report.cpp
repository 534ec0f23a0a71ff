// The measurements in Google Benchmark's JSON, for the tools that read it.

#include <nlohmann/json.hpp>

#include "reports/report.hpp"

namespace gpuassay::reports {

std::string format_benchmark_json(const record::Run& run) {
  using nlohmann::json;
  json rows = json::array();
  for (const record::Measurement& measured : run.measurements) {
    const std::string name = measured.device + "/" + measured.binding + "/" + measured.name + "/manual_time";
    // Those tools insist on a CPU time, and none is measured, so the one time stands for both.
    rows.push_back({{"name", name},
                    {"run_name", name},
                    {"family_index", rows.size()},
                    {"per_family_instance_index", 0},
                    {"run_type", "iteration"},
                    {"repetitions", 1},
                    {"repetition_index", 0},
                    {"threads", 1},
                    {"iterations", measured.samples.size()},
                    {"real_time", measured.seconds * 1e6},
                    {"cpu_time", measured.seconds * 1e6},
                    {"time_unit", "us"},
                    {"bytes_per_second", measured.bytes_per_second},
                    {"fraction_of_copy", measured.fraction_of_copy},
                    {"peak_bytes", measured.peak_bytes}});
    for (const auto& [unit, count] : measured.counts) {
      rows.back()[unit + "s_per_second"] = count / measured.seconds;
    }
  }
  const json context{{"date", run.started}, {"host_name", run.host}, {"executable", "gpuassay"}};
  return json{{"context", context}, {"benchmarks", rows}}.dump(1, ' ', false, json::error_handler_t::replace) + "\n";
}

}  // namespace gpuassay::reports
