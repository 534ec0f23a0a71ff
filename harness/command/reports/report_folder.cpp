#include <fcntl.h>
#include <sys/file.h>

#include "reports/report.hpp"
#include "support/errors.hpp"
#include "web/page.hpp"

namespace gpuassay::reports {

namespace fs = std::filesystem;
using support::write_file;

constexpr const char* set_aside = "report.json.previous";

ReportFolder::ReportFolder(fs::path folder, const record::Run& unfinished) : folder_(std::move(folder)) {
  support::make_folder(folder_);
  const fs::path results = folder_ / "results.jsonl";
  support::require_writable(results);
  lock_ = support::Descriptor(open(results.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  // A file system that has no locks gives another error, and is used without one.
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw support::UsageError("--out: another run is writing to " + folder_.string() + "; give each its own folder");
  results_.open(results);
  if (std::error_code absent; !fs::exists(folder_ / set_aside, absent))
    fs::copy_file(folder_ / "report.json", folder_ / set_aside, absent);
  write(unfinished);
}

void ReportFolder::begin(const record::Run& unfinished) const {
  write(unfinished);
  fs::remove(folder_ / set_aside);
}

void ReportFolder::write(const record::Run& run) const {
  const std::string json = format_json(run);
  write_file(folder_ / "report.json", json);
  write_file(folder_ / "benchmarks.json", format_benchmark_json(run));
  write_file(folder_ / "junit.xml", format_junit(run));
  const std::string script =
      std::string(web::embedded("sweeps.js")).append(embedded("burn_in.js")).append(embedded("report.js"));
  write_file(folder_ / "report.html", web::format_page(embedded("report.html"), embedded("report.css"), json, script));
  for (const record::Finding& finding : run.findings) {
    if (finding.reproducer_text.empty()) continue;
    fs::create_directories((folder_ / finding.reproducer).parent_path());
    write_file(folder_ / finding.reproducer, finding.reproducer_text);
  }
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
