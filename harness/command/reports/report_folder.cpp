#include "reports/report.hpp"
#include "support/files.hpp"
#include "web/page.hpp"

namespace gpuassay::reports {

namespace fs = std::filesystem;
using support::write_file;

ReportFolder::ReportFolder(fs::path folder) : folder_(std::move(folder)) {
  support::make_folder(folder_);
  support::require_writable(folder_ / "results.jsonl");
  results_.open(folder_ / "results.jsonl");
}

void ReportFolder::write(const record::Run& run) const {
  const std::string json = format_json(run);
  write_file(folder_ / "report.json", json);
  write_file(folder_ / "benchmarks.json", format_benchmark_json(run));
  write_file(folder_ / "junit.xml", format_junit(run));
  write_file(folder_ / "report.html",
             web::format_page(embedded("report.html"), embedded("report.css"), json, embedded("report.js")));
  for (const record::Result& result : run.results) {
    const fs::path log = folder_ / log_path(result);
    if (result.output.empty()) {
      std::error_code missing;
      fs::remove(log, missing);
      continue;
    }
    fs::create_directories(log.parent_path());
    write_file(log, result.output);
  }
}

}  // namespace gpuassay::reports
