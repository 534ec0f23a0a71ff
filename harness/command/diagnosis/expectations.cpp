#include "diagnosis/defects.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {

std::vector<Defect> defects_of(const record::Run& run) {
  using support::literal_pattern;
  constexpr std::size_t reason_bytes = 200;
  std::vector<Defect> defects;
  std::map<std::vector<std::string>, std::size_t> places;
  const auto add = [&](const record::Result& result, const std::string& reason) {
    const auto [place, is_new] = places.emplace(std::vector{result.device, result.binding, reason}, defects.size());
    if (is_new) {
      const protocol::DeviceRecord device = run.device(result.device);
      defects.push_back({.driver = literal_pattern(device.driver_name),
                         .binding = literal_pattern(result.binding),
                         .architecture = literal_pattern(device.architecture),
                         .versions = VersionRange::exactly(device.driver_version),
                         .reason = support::first_line(reason, reason_bytes)});
    }
    defects[place->second].cases.push_back(literal_pattern(result.name));
  };
  for (const record::Finding& finding : run.findings) {
    for (const std::size_t index : finding.results) {
      add(run.results[index], finding.cause);
    }
  }
  // What was known already stays, so the new file can take the place of the old.
  for (const record::Result& result : run.results) {
    if (result.status == protocol::Status::known) add(result, result.message.substr(0, result.message.find('\n')));
  }
  return defects;
}

}  // namespace gpuassay::diagnosis
