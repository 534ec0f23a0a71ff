#include "history/read_run.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>

#include "gpuassay/byte_size.hpp"
#include "history/calendar.hpp"
#include "history/json_value.hpp"
#include "supervisor/child.hpp"
#include "supervisor/usage_error.hpp"

namespace gpuassay::history {
namespace {

constexpr std::size_t largest_file = 256 * MiB;

struct Contents {
  std::string text;
  std::time_t modified;
};

Contents read_file(const std::string& file) {
  const auto unreadable = [] { return BadInput(fmt::format("cannot be read: {}", std::strerror(errno))); };
  const supervisor::Descriptor input(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (input.get() < 0 || fstat(input.get(), &status) != 0) throw unreadable();
  std::string text;
  std::array<char, 64 * KiB> block;
  // A pipe has no size, so the count is checked too.
  while (static_cast<std::size_t>(status.st_size) <= largest_file && text.size() <= largest_file) {
    const ssize_t count = read(input.get(), block.data(), block.size());
    if (count < 0) throw unreadable();
    if (count == 0) return {std::move(text), status.st_mtime};
    text.append(block.data(), count);
  }
  throw BadInput("is larger than " + format_bytes(largest_file));
}

Run read_document(const JsonValue& document) {
  if (document.is_object()) {
    if (document["schema"] && document["run"]) return read_report(document);
    const JsonValue rows = document["benchmarks"];
    if (rows.is_list() && document["context"].is_object()) return read_google_benchmark(document);
  }
  throw BadInput(
      "is JSON, but neither a gpuassay report (with \"schema\" and \"run\") nor Google Benchmark's output (with "
      "\"context\" and \"benchmarks\")");
}

}  // namespace

Run read_run(const std::string& path) {
  std::error_code error;
  const std::string file =
      std::filesystem::is_directory(path, error) ? (std::filesystem::path(path) / "report.json").string() : path;
  try {
    Contents contents = read_file(file);
    Run run = read_document(JsonValue::parse(std::move(contents.text)));
    run.file = file;
    run.digest = digest_of(run);
    if (run.host.empty()) run.host = "unknown host";
    if (run.started.empty()) run.started = format_time(contents.modified);
    run.night = date_of(run.started);
    std::erase_if(run.facts, [](const auto& fact) { return fact.second.empty(); });
    return run;
  } catch (const BadInput& complaint) {
    throw supervisor::UsageError(file + " " + complaint.what());
  }
}

}  // namespace gpuassay::history
