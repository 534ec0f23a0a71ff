#include <fcntl.h>
#include <sys/file.h>

#include <array>
#include <optional>

#include "reports/report.hpp"
#include "support/errors.hpp"
#include "web/page.hpp"

namespace gpuassay::reports {
namespace {

namespace fs = std::filesystem;

constexpr std::array report_names{"report.json", "junit.xml", "benchmarks.json", "report.html"};
constexpr const char* results_name = "results.jsonl";

/// Each file's path from the folder, and its text.
using Files = std::vector<std::pair<std::string, std::string>>;

Files format_reports(const record::Run& run) {
  const std::string json = format_json(run);
  const std::string script =
      std::string(web::embedded("sweeps.js")).append(embedded("burn_in.js")).append(embedded("report.js"));
  const auto& [record, junit, benchmarks, page] = report_names;
  return {{record, json},
          {junit, format_junit(run)},
          {benchmarks, format_benchmark_json(run)},
          {page, web::format_page(embedded("report.html"), embedded("report.css"), json, script)}};
}

// A file that cannot be written costs no other. Gives the first error.
std::optional<std::string> write_all(const fs::path& folder, const Files& files) {
  std::optional<std::string> first_error;
  for (const auto& [name, text] : files) {
    try {
      fs::create_directories((folder / name).parent_path());
      support::write_file(folder / name, text);
    } catch (const std::runtime_error& error) {
      first_error = first_error.value_or(error.what());
    }
  }
  return first_error;
}

fs::path aside(fs::path report) {
  return report += ".previous";
}

// Renaming works on a full disk, where writing does not.
void set_aside(const fs::path& report) {
  std::error_code error;
  // If one is aside already, this is of a start that was refused.
  const bool is_wanted = !fs::exists(aside(report), error);
  if (fs::is_regular_file(fs::symlink_status(report, error))) {
    if (is_wanted) fs::rename(report, aside(report), error);
    fs::remove(report, error);
  } else if (is_wanted) {
    fs::copy_file(report, aside(report), error);
  }
}

}  // namespace

ReportFolder::ReportFolder(fs::path folder, const record::Run& unfinished) : folder_(std::move(folder)) {
  support::make_folder(folder_);
  const fs::path results = folder_ / results_name;
  support::require_writable(results);
  lock_ = support::Descriptor(open(results.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  // A file system that has no locks gives another error, and is used without one.
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw support::UsageError("--out: another run is writing to " + folder_.string() + "; give each its own folder");
  for (const char* name : report_names) {
    set_aside(folder_ / name);
  }
  // There may be room only once `begin` has dropped the earlier reports, so an error is left to that.
  write_all(folder_, format_reports(unfinished));
}

void ReportFolder::begin(const record::Run& unfinished) {
  for (const char* name : report_names) {
    std::error_code missing;
    fs::remove(aside(folder_ / name), missing);
  }
  results_.open(folder_ / results_name);
  if (const auto error = write_all(folder_, format_reports(unfinished))) throw std::runtime_error(*error);
}

void ReportFolder::add(const record::Result& result) {
  if (!result.output.empty()) write_all(folder_, {{log_path(result), result.output}});
  results_ << format_json(result) << std::flush;
}

void ReportFolder::update(const record::Run& unfinished) const {
  write_all(folder_, format_reports(unfinished));
}

void ReportFolder::write(const record::Run& run) const {
  Files files = format_reports(run);
  for (const record::Finding& finding : run.findings) {
    std::ranges::copy(finding.reproducer_files, std::back_inserter(files));
  }
  for (const record::Result& result : run.results) {
    if (result.output.empty()) {
      std::error_code missing;
      fs::remove(folder_ / log_path(result), missing);
    } else {
      files.emplace_back(log_path(result), result.output);
    }
  }
  if (const auto error = write_all(folder_, files)) throw std::runtime_error(*error);
  if (!results_) throw std::runtime_error("cannot write all of " + (folder_ / results_name).string());
}

}  // namespace gpuassay::reports
