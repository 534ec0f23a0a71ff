#include <map>
#include <tuple>

#include "diagnosis/defects.hpp"
#include "protocol/text.hpp"
#include "reports/report.hpp"
#include "supervisor/patterns.hpp"

namespace gpuassay::reports {
namespace {

using supervisor::literal_pattern;

constexpr std::size_t reason_bytes = 200;

diagnosis::Defect defect_for(const supervisor::Task& task, const std::string& reason) {
  const protocol::DeviceRecord& device = task.target->device;
  return {.driver = literal_pattern(device.driver_name),
          .binding = literal_pattern(task.suite->binding),
          .architecture = literal_pattern(device.architecture),
          .versions = diagnosis::VersionRange::exactly(device.driver_version),
          .reason = protocol::first_line(reason, reason_bytes)};
}

}  // namespace

std::string format_expectations(const Report& report) {
  std::vector<diagnosis::Defect> defects;
  std::map<std::tuple<const supervisor::Target*, std::string, std::string>, std::size_t> places;
  const auto add = [&](const supervisor::Outcome& outcome, const std::string& reason) {
    const auto [place, is_new] =
        places.emplace(std::tuple(outcome.task.target, outcome.task.suite->binding, reason), defects.size());
    if (is_new) defects.push_back(defect_for(outcome.task, reason));
    defects[place->second].cases.push_back(literal_pattern(outcome.result.name));
  };
  for (const diagnosis::Finding& finding : report.findings) {
    for (const supervisor::Outcome* failure : finding.failures) {
      add(*failure, finding.cause);
    }
  }
  // What was known already stays, so the new file can take the place of the old.
  for (const supervisor::Outcome& outcome : report.outcomes) {
    const std::string& message = outcome.result.message;
    if (outcome.result.status == protocol::Status::known) add(outcome, message.substr(0, message.find('\n')));
  }
  return diagnosis::format_defects(defects);
}

}  // namespace gpuassay::reports
