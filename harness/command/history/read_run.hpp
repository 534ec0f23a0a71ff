#pragma once

#include <string>

#include "history/loaded_run.hpp"
#include "record/json_value.hpp"

namespace gpuassay::history {

/// Reads a report.json, a folder that holds one, or the JSON of Google Benchmark, nvbench or pytest-benchmark. A
/// UsageError names the file and the cause.
LoadedRun read_run(const std::string& path);

/// Prepares gpuassay's own record of a run for comparing.
LoadedRun prepare_run(record::Run record);

/// The formats. Each throws BadInput, and leaves `started` empty if the document gives no time.
LoadedRun read_report(const record::JsonValue& document);
LoadedRun read_google_benchmark(const record::JsonValue& document);
LoadedRun read_nvbench(const record::JsonValue& document);
LoadedRun read_pytest_benchmark(const record::JsonValue& document);

/// Gives a measurement the median of its samples with its interval. Without samples it takes `centre`, and the
/// standard deviation of so many.
void set_time(protocol::Measurement& measurement, double centre, double deviation, double count);

}  // namespace gpuassay::history
