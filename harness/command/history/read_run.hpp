#pragma once

#include <string>

#include "history/loaded_run.hpp"
#include "record/json_value.hpp"

namespace gpuassay::history {

/// Reads a report.json, a folder that holds one, or Google Benchmark's JSON. A UsageError names the file and the cause.
LoadedRun read_run(const std::string& path);

/// The two formats. Each throws BadInput, and leaves `started` empty if the document gives no time.
LoadedRun read_report(const record::JsonValue& document);
LoadedRun read_google_benchmark(const record::JsonValue& document);

}  // namespace gpuassay::history
