#include "history/repeats.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "history/judgement.hpp"
#include "history/program_names.hpp"
#include "history/read_run.hpp"
#include "support/errors.hpp"

namespace gpuassay::history {
namespace {

namespace fs = std::filesystem;

std::set<std::string> repeats_in(const fs::path& folder) {
  std::set<std::string> paths;
  std::error_code error;
  if (fs::exists(folder / "report.json", error)) return paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() == ".json" || fs::exists(entry.path() / "report.json", error)) {
      paths.insert(entry.path().string());
    }
  }
  return paths;
}

// Of a case's results in several repeats, the one that weighs most stands.
int weight_of(protocol::Status status) {
  if (is_failure(status)) return 4;
  if (status == protocol::Status::known) return 3;
  if (is_success(status)) return 2;
  return is_skip(status) ? 1 : 0;
}

void take_better(record::Result& kept, const record::Result& other) {
  const std::uint64_t peak = std::min(kept.peak_bytes, other.peak_bytes);
  if (weight_of(other.status) > weight_of(kept.status)) kept = other;
  if (peak > 0) kept.peak_bytes = peak;
}

void take_better(record::Measurement& kept, const record::Measurement& other) {
  if (other.seconds <= 0) return;
  const double processes = kept.seconds > 0 ? condition(kept, "processes", 1) + 1 : 1;
  const std::uint64_t peak = std::min(kept.peak_bytes, other.peak_bytes);
  if (kept.seconds <= 0 || fast_seconds(other) < fast_seconds(kept)) kept = other;
  kept.conditions["processes"] = processes;
  if (peak > 0) kept.peak_bytes = peak;
}

template <class Entry>
void merge(std::vector<Entry>& kept, const std::vector<Entry>& others) {
  const auto key_of = [](const Entry& entry) { return std::tuple(entry.device, entry.binding, entry.name); };
  std::map<decltype(key_of(kept[0])), std::size_t> places;
  for (const Entry& entry : kept) {
    places.emplace(key_of(entry), places.size());
  }
  for (const Entry& other : others) {
    const auto place = places.find(key_of(other));
    if (place == places.end()) {
      kept.push_back(other);
    } else {
      take_better(kept[place->second], other);
    }
  }
}

}  // namespace

LoadedRun read_repeats(const std::string& path) {
  const std::set<std::string> paths = repeats_in(path);
  LoadedRun all = read_run(paths.empty() ? path : *paths.begin());
  name_program_by_path(all);
  std::set<std::pair<std::string, std::string>> seen{{all.program, all.digest}};
  for (const std::string& other : paths) {
    LoadedRun run = read_run(other);
    // A copy of a file is no further evidence.
    if (!seen.emplace(run.program, run.digest).second) continue;
    const auto is_same = [](const protocol::DeviceRecord& left, const protocol::DeviceRecord& right) {
      return left.id == right.id && left.name == right.name && left.driver == right.driver;
    };
    if (!std::equal(all.devices.begin(), all.devices.end(), run.devices.begin(), run.devices.end(), is_same)) {
      throw support::UsageError(all.file + " and " + run.file + " are not repeats of one run: their devices differ");
    }
    if (!contradictions(all.processor, run.processor).empty()) {
      throw support::UsageError(all.file + " and " + run.file + " are not repeats of one run: their processors differ");
    }
    name_program_by_path(run);
    all.complete &= run.complete;
    merge(all.results, run.results);
    merge(all.measurements, run.measurements);
  }
  if (!paths.empty()) all.file = path;
  return all;
}

}  // namespace gpuassay::history
