#include "reports/report_folder.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

#include "supervisor/usage_error.hpp"

namespace gpuassay::reports {

namespace fs = std::filesystem;

void write_file(const fs::path& file, const std::string& text) {
  std::error_code error;
  // Renaming would replace a link or a device such as /dev/stdout, rather than write to it.
  const fs::file_status status = fs::symlink_status(file, error);
  const bool in_place = fs::exists(status) && !fs::is_regular_file(status);
  const fs::path written = in_place ? file : fs::path(fmt::format("{}.{}.part", file.string(), getpid()));
  std::ofstream stream(written, std::ios::binary);
  stream << text;
  stream.close();
  error = stream ? std::error_code() : std::error_code(errno, std::generic_category());
  if (!error && !in_place) fs::rename(written, file, error);
  if (!error) return;
  std::error_code ignored;
  if (!in_place) fs::remove(written, ignored);
  throw std::runtime_error(fmt::format("cannot write {}: {}", file.string(), error.message()));
}

ReportFolder::ReportFolder(fs::path folder) : folder_(std::move(folder)) {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (!error) results_.open(folder_ / "results.jsonl");
  if (results_.is_open()) return;
  throw supervisor::UsageError(
      fmt::format("cannot write to {}: {}", folder_.string(), error ? error.message() : std::strerror(errno)));
}

void ReportFolder::add(const supervisor::Outcome& outcome) {
  results_ << format_json_line(outcome) << std::flush;
}

void ReportFolder::write(const Report& report) const {
  write_file(folder_ / "report.json", format_json(report));
  write_file(folder_ / "benchmarks.json", format_benchmark_json(report));
  write_file(folder_ / "junit.xml", format_junit(report));
  write_file(folder_ / "report.html", format_html(report));
  for (const supervisor::Outcome& outcome : report.outcomes) {
    const fs::path log = folder_ / log_path(outcome);
    if (outcome.log.empty()) {
      std::error_code missing;
      fs::remove(log, missing);
      continue;
    }
    fs::create_directories(log.parent_path());
    write_file(log, outcome.log);
  }
}

}  // namespace gpuassay::reports
