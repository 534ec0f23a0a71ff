#include "record/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>
#include <tuple>

#include "support/median.hpp"
#include "support/text.hpp"

namespace gpuassay::record {
namespace {

constexpr std::size_t longest_file_name = 160;

// A name as one part of a path, with dots for its separators. Distinct names stay distinct, and none can leave its
// folder.
std::string file_name(const std::string& name, unsigned char separator = '/') {
  std::string safe;
  for (const unsigned char byte : name) {
    const bool plain = std::isalnum(byte) != 0 || byte == '_' || byte == '-';
    safe += plain ? std::string(1, static_cast<char>(byte)) : byte == separator ? "." : fmt::format("%{:02x}", byte);
  }
  if (safe.size() <= longest_file_name && !safe.starts_with('.') && !safe.empty()) return safe;
  return fmt::format("{:016x}{}", std::hash<std::string>()(name), safe.substr(0, longest_file_name));
}

}  // namespace

void Run::add(Finding finding) {
  std::set<std::string> cases;
  std::set<std::string> ids;
  std::set<std::string> names;
  for (const std::size_t index : finding.results) {
    if (cases.insert(results[index].name).second) finding.cases.push_back(results[index].name);
    ids.insert(results[index].device);
    names.insert(results[index].binding);
  }
  finding.devices = {ids.begin(), ids.end()};
  finding.bindings = {names.begin(), names.end()};
  findings.push_back(std::move(finding));
}

protocol::DeviceRecord Run::device(const std::string& id) const {
  const auto listed = std::ranges::find(devices, id, &protocol::DeviceRecord::id);
  if (listed != devices.end()) return *listed;
  // The driver has not said its name, so known defects call it by its .icd file's, as in "opencl:pocl.icd".
  return {.id = id, .driver_name = id == no_device ? "" : id.substr(id.find(':') + 1)};
}

bool checked_anything(const Run& run) {
  if (!run.command.empty()) return !run.results.empty();
  // A driver that broke while it was listed has a result, which may be `known`, though it gave no device.
  return std::ranges::any_of(run.devices, [](const auto& device) { return !device.api.empty(); }) &&
         !std::ranges::all_of(run.results, protocol::is_skip, &Result::status);
}

void Run::add(const std::string& device, const protocol::Reading& reading) {
  constexpr std::size_t most_readings = 4000;
  readings.push_back({reading, device});
  if (readings.size() < most_readings) return;
  std::ranges::stable_sort(readings, {}, [](const Reading& one) { return std::tie(one.device, one.time); });
  // The closest go first, so that early hours keep as much detail as late ones.
  std::vector<double> gaps;
  for (std::size_t index = 1; index < readings.size(); ++index) {
    gaps.push_back(std::abs(readings[index].time - readings[index - 1].time));
  }
  const double usual_gap = support::median(gaps);
  std::vector<Reading> kept;
  bool is_merged = true;
  for (const Reading& next : readings) {
    is_merged =
        !is_merged && !kept.empty() && kept.back().device == next.device && next.time - kept.back().time <= usual_gap;
    if (!is_merged) kept.push_back(next);
    for (const auto& [name, value] : next.state) {
      double& worst = kept.back().state.try_emplace(name, value).first->second;
      worst = name.ends_with("_mhz") ? std::min(worst, value) : std::max(worst, value);
    }
  }
  readings = std::move(kept);
}

Verdict verdict_of(const Run& run) {
  if (!std::ranges::all_of(run.findings, &Finding::is_warning) ||
      std::ranges::any_of(run.results, protocol::is_failure, &Result::status))
    return Verdict::failed;
  if (!run.complete) return Verdict::incomplete;
  if (!checked_anything(run)) return Verdict::nothing_checked;
  return std::ranges::any_of(run.results, protocol::is_success, &Result::status) ? Verdict::passed
                                                                                 : Verdict::only_known;
}

std::vector<std::string> caveats_of(const Run& run) {
  std::vector<std::string> caveats;
  if (const auto seen = std::ranges::count(run.wrong_results, true, &ListedDefect::seen); seen > 0)
    caveats.push_back(support::counted(seen, "listed defect") + " gave wrong results");
  const auto unsupported = std::ranges::count(run.results, protocol::Status::unsupported, &Result::status);
  if (!run.command.empty()) {
    for (const std::string gap : {"not recorded", "not judged", "not ruled out"}) {
      const auto is_gap = [&](const std::string& note) { return note.starts_with(gap); };
      if (std::ranges::any_of(run.notes, is_gap)) caveats.push_back("see what was " + gap);
    }
  } else if (checked_anything(run) && 2 * unsupported > std::ssize(run.results)) {
    caveats.emplace_back("most cases were unsupported");
  }
  return caveats;
}

std::string log_path(const Result& result) {
  return fmt::format("logs/{}.{}/{}.log", file_name(result.device, ':'), file_name(result.binding),
                     file_name(result.name));
}

std::string reproducer_path(const Result& result) {
  return fmt::format("reproducers/{}/{}.c", file_name(result.device, ':'), file_name(result.name));
}

}  // namespace gpuassay::record
