#pragma once

#include <string>

#include "history/run.hpp"

namespace gpuassay::history {

class JsonValue;

/// Reads a report.json, a folder that holds one, or Google Benchmark's JSON. A UsageError names the file and the cause.
Run read_run(const std::string& path);

/// The two formats. Each throws BadInput, and leaves `started` empty if the document gives no time.
Run read_report(const JsonValue& document);
Run read_google_benchmark(const JsonValue& document);

}  // namespace gpuassay::history
