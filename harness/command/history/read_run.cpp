#include "history/read_run.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cstring>
#include <new>

#include "history/statistics.hpp"
#include "support/calendar.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace gpuassay::history {
namespace {

using record::BadInput;
using record::JsonValue;

/// Ends the process if memory runs out. The JSON library's destructors allocate, so unwinding would abort it.
class ShortageGuard {
 public:
  explicit ShortageGuard(const std::string& file) {
    complaint = fmt::format("gpuassay: {} cannot be read: there is not enough memory\n", support::clean_text(file));
    earlier_ = std::set_new_handler([] {
      std::fputs(complaint.c_str(), stderr);
      std::_Exit(support::bad_usage);
    });
  }
  ShortageGuard(const ShortageGuard&) = delete;
  ShortageGuard& operator=(const ShortageGuard&) = delete;
  ~ShortageGuard() { std::set_new_handler(earlier_); }

 private:
  static inline std::string complaint;
  std::new_handler earlier_;
};

LoadedRun read_document(const JsonValue& document) {
  if (document.is_object()) {
    if (document["schema"] && document["run"]) return read_report(document);
    const JsonValue rows = document["benchmarks"];
    if (rows.is_list() && document["context"].is_object()) return read_google_benchmark(document);
    if (rows.is_list() && document["machine_info"].is_object()) return read_pytest_benchmark(document);
    if (rows.is_list() && document["meta"].is_object()) return read_nvbench(document);
  }
  throw BadInput(
      "is JSON, but neither a gpuassay report (with \"schema\" and \"run\") nor the output of Google Benchmark, "
      "nvbench or pytest-benchmark (with \"benchmarks\", and \"context\", \"meta\" or \"machine_info\")");
}

}  // namespace

void set_time(protocol::Measurement& measurement, double centre, double deviation, double count) {
  const std::vector<double>& samples = measurement.samples;
  const Interval time =
      samples.empty() ? median_interval(centre, deviation, count) : quantile_interval(sorted(samples), 0.5);
  measurement.seconds = time.value;
  if (samples.size() <= 1 && count <= 1) return;
  measurement.seconds_low = time.low;
  measurement.seconds_high = time.high;
}

LoadedRun read_run(const std::string& path) {
  std::error_code error;
  const std::string file =
      std::filesystem::is_directory(path, error) ? (std::filesystem::path(path) / "report.json").string() : path;
  const ShortageGuard guard(file);
  try {
    std::optional<std::string> text = support::read_file(file);
    if (!text && errno == EFBIG) throw BadInput("is larger than " + format_bytes(support::largest_file));
    if (!text) throw BadInput(fmt::format("cannot be read: {}", std::strerror(errno)));
    LoadedRun run = read_document(JsonValue::parse(std::move(*text)));
    if (!run.is_own() && run.results.empty())
      throw BadInput(fmt::format("is {}, but no benchmark ran", to_string(run.format)));
    run.file = file;
    run.digest = digest_of(run);
    if (run.host.empty()) run.host = "unknown host";
    struct stat status {};
    if (run.started.empty() && stat(file.c_str(), &status) == 0) run.started = support::format_time(status.st_mtime);
    run.night = support::date_of(run.started);
    run.facts.insert(run.processor.begin(), run.processor.end());
    run.facts.insert(run.hardware.begin(), run.hardware.end());
    std::erase_if(run.facts, [](const auto& fact) { return fact.second.empty(); });
    return run;
  } catch (const BadInput& complaint) {
    throw support::UsageError(file + " " + complaint.what());
  }
}

}  // namespace gpuassay::history
