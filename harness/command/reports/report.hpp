#pragma once

// The record of a run, in the forms that people and other tools read.

#include <filesystem>
#include <fstream>

#include "record/run.hpp"
#include "support/files.hpp"

namespace gpuassay::reports {

/// The text of benchmarks.json.
std::string format_benchmark_json(const record::Run& run);
/// The text of junit.xml.
std::string format_junit(const record::Run& run);
/// The summary's tables of times and rates.
std::string format_speeds(const record::Run& run, bool colour);
/// The summary for a terminal or a pipe.
std::string format_summary(const record::Run& run, bool colour);

/// The same for `diagnose`, whose reports are in `folder` if it has one.
std::string format_diagnosis(const record::Run& run, bool colour, const std::optional<std::string>& folder);

/// The folder that --out names.
class ReportFolder {
 public:
  /// Makes the folder, and keeps other runs out of it. A UsageError if it cannot be written, or is in use. An earlier
  /// run's reports must not pass for this one's, so they are set aside, and `unfinished` takes their place.
  ReportFolder(std::filesystem::path folder, const record::Run& unfinished);

  /// Drops the earlier run's reports and results, and writes the record of a run whose cases are about to start.
  void begin(const record::Run& unfinished);
  /// Adds a result to results.jsonl at once, and writes its log, so that both outlive even a killed run.
  void add(const record::Result& result);
  /// Replaces the reports of a run that goes on. One that cannot be written stays as it is.
  void update(const record::Run& unfinished) const;
  /// Writes report.json, benchmarks.json, junit.xml, report.html, the reproducers and the logs.
  void write(const record::Run& run) const;

 private:
  std::filesystem::path folder_;
  support::Descriptor lock_;
  std::ofstream results_;
};

/// The text of a file that the build embedded, by its file name.
std::string_view embedded(std::string_view name);

}  // namespace gpuassay::reports
