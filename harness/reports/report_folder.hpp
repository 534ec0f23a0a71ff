#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "reports/report.hpp"

namespace gpuassay::reports {

/// Replaces a file in one step, so that a reader never sees half of it. Throws std::runtime_error.
void write_file(const std::filesystem::path& file, const std::string& text);

/// The folder that --out names.
class ReportFolder {
 public:
  /// Makes the folder. A UsageError if it cannot be written.
  explicit ReportFolder(std::filesystem::path folder);

  /// Adds a result to results.jsonl at once, so that it outlives even a killed run.
  void add(const supervisor::Outcome& outcome);
  /// Writes report.json, junit.xml, report.html and the logs.
  void write(const Report& report) const;

 private:
  std::filesystem::path folder_;
  std::ofstream results_;
};

}  // namespace gpuassay::reports
