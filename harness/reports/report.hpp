#pragma once

// A run as plain records, which every printer reads.

#include <cstdint>
#include <string>
#include <vector>

#include "diagnosis/findings.hpp"

namespace gpuassay::reports {

struct Report {
  supervisor::Settings settings;
  std::string started;  ///< In UTC, as RFC 3339 writes it.
  std::string host;
  std::string commit = {};  ///< Of what is under test, if the user named it.
  std::string shard = {};
  std::vector<std::string> libraries = {};  ///< The loaders and compilers in use.
  double seconds = 0;
  bool complete = false;
  std::vector<protocol::DeviceRecord> devices = {};
  std::vector<supervisor::Outcome> outcomes = {};
  std::vector<diagnosis::Finding> findings = {};  ///< They point into `outcomes`.
};

enum class Verdict : std::uint8_t { passed, failed, incomplete, nothing_checked };

Verdict verdict_of(const Report& report);

/// Whose work a measurement is: a peer's, or else the binding's.
inline const std::string& binding_of(const supervisor::Outcome& outcome, const protocol::Measurement& measurement) {
  return measurement.peer.empty() ? outcome.task.suite->binding : measurement.peer;
}

/// The text of report.json.
std::string format_json(const Report& report);
/// One entry of its `results`, as a line.
std::string format_json_line(const supervisor::Outcome& outcome);
/// Its `devices`.
std::string format_json(const std::vector<protocol::DeviceRecord>& devices);
/// The text of benchmarks.json.
std::string format_benchmark_json(const Report& report);
/// The text of junit.xml.
std::string format_junit(const Report& report);
/// The text of report.html, which needs no other file.
std::string format_html(const Report& report);
/// The text of a known-defects file under which the report's failures would be `known`.
std::string format_expectations(const Report& report);
/// The summary for a terminal or a pipe.
std::string format_summary(const Report& report, bool colour);

/// Where a case's log goes, under the report's folder.
std::string log_path(const supervisor::Outcome& outcome);

/// The text of a file that the build embedded, by its file name.
std::string_view embedded(std::string_view name);

}  // namespace gpuassay::reports
