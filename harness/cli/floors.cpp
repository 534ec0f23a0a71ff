#include "cli/floors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/arguments.hpp"
#include "cli/follow_up.hpp"
#include "supervisor/patterns.hpp"

namespace gpuassay::cli {
namespace {

bool fail_if_under(const Floor& floor, supervisor::Outcome& outcome) {
  if (!is_success(outcome.result.status) || outcome.task.target->device.kind == "simulator") return false;
  if (!supervisor::matches(floor.pattern, outcome.task.info->measures)) return false;
  for (const protocol::Measurement& measured : outcome.measurements) {
    if (!measured.peer.empty() || measured.bytes == 0 || measured.fraction_of_copy >= floor.fraction_of_copy) continue;
    outcome.result.status = protocol::Status::fail;
    outcome.result.symptom = protocol::Symptom::error;
    outcome.result.message = fmt::format("{} reached {:.3g} of copy speed, under the floor of {}", measured.name,
                                         measured.fraction_of_copy, floor.fraction_of_copy);
    return true;
  }
  return false;
}

}  // namespace

Floor parse_floor(const std::string& text) {
  const std::size_t sign = text.rfind('=');
  Floor floor{text.substr(0, sign)};
  const char* const end = text.data() + text.size();
  if (sign == std::string::npos || sign == 0 ||
      std::from_chars(text.data() + sign + 1, end, floor.fraction_of_copy).ptr != end ||
      !std::isfinite(floor.fraction_of_copy) || floor.fraction_of_copy <= 0) {
    throw supervisor::UsageError(fmt::format("--floor: \"{}\" is not of the form 'scan/*=0.5'", text));
  }
  return floor;
}

void require_measured(const std::vector<Floor>& floors, const std::vector<supervisor::Task>& cases) {
  for (const Floor& floor : floors) {
    const auto is_measured = [&](const supervisor::Task& task) {
      return !task.info->measures.empty() && supervisor::matches(floor.pattern, task.info->measures);
    };
    if (std::any_of(cases.begin(), cases.end(), is_measured)) continue;
    throw supervisor::UsageError(fmt::format("--floor: \"{}\" matches none of the chosen measurements", floor.pattern));
  }
}

void apply_floors(const CheckOptions& options, const std::vector<diagnosis::Defect>& defects, reports::Report& report) {
  for (const Floor& floor : options.floors) {
    diagnosis::Finding finding{.cause = "", .advice = "run it again with nothing else on the device or the host"};
    for (supervisor::Outcome& outcome : report.outcomes) {
      if (!fail_if_under(floor, outcome)) continue;
      apply_defects(defects, outcome);
      if (is_failure(outcome.result.status)) finding.failures.push_back(&outcome);
    }
    if (finding.failures.empty()) continue;
    const supervisor::Outcome& first = *finding.failures.front();
    finding.cause = first.result.message;
    finding.evidence = {"its result was right"};
    finding.rerun = fmt::format("{} --floor {}", rerun_command(options, report.settings, first),
                                shell_quoted(fmt::format("{}={}", floor.pattern, floor.fraction_of_copy)));
    report.findings.push_back(std::move(finding));
  }
}

}  // namespace gpuassay::cli
