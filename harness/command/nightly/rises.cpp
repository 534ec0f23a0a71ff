#include "nightly/rises.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "history/figures.hpp"
#include "support/patterns.hpp"

namespace gpuassay::nightly {

using history::Change;
using history::LoadedRun;

Rises::Rises(const history::Review& review) {
  for (const Change& change : review.changes) {
    if (change.state != Change::State::suspected || change.metric != history::Metric::time) continue;
    const history::StoredDevice& device = *change.device;
    places_.insert({device.host, device.latest().label, change.item->binding, change.item->name});
    text_ += fmt::format("Measuring again: {} {} on {}, {}\n", change.item->name, change.item->binding, device.title(),
                         history::format_change(change.before, change.after));
  }
}

bool Rises::has(const LoadedRun& run, const record::Measurement& measured) const {
  return places_.contains({run.host, measured.device, measured.binding, measured.name});
}

NightlyOptions Rises::narrow(NightlyOptions options) const {
  std::set<std::string> hosts;
  std::set<std::string> devices;
  for (const auto& [host, device, binding, name] : places_) {
    hosts.insert(host);
    devices.insert(device);
  }
  // A node would refuse a device that only another has.
  if (hosts.size() == 1) options.devices.assign(devices.begin(), devices.end());
  options.slurm.nodes = fmt::format("{}", fmt::join(hosts, ","));
  options.slurm.shards.reset();
  return options;
}

std::vector<Stage> Rises::plan(const NightlyOptions& narrowed, const std::vector<LoadedRun>& runs) const {
  std::map<std::string, std::set<std::string>> patterns;
  for (const LoadedRun& run : runs) {
    for (const record::Measurement& measured : run.measurements) {
      if (has(run, measured)) patterns[stage_of(run)].insert(support::literal_pattern(measured.name));
    }
  }
  std::vector<Stage> stages;
  for (const auto& [name, filters] : patterns) {
    if (const std::optional<Stage> stage = plan_part(narrowed, name, filters)) stages.push_back(*stage);
  }
  return stages;
}

std::vector<LoadedRun> Rises::pick(std::vector<LoadedRun> runs) const {
  for (LoadedRun& run : runs) {
    std::erase_if(run.measurements, [&](const record::Measurement& measured) { return !has(run, measured); });
    std::erase_if(run.results, [](const record::Result& result) { return !is_failure(result.status); });
    std::erase_if(run.findings, [](const record::Finding& finding) { return finding.is_warning; });
    // It asked for what no other run does, so nothing that it lacks is lost.
    run.facts.erase(history::selection_fact);
    run.facts[history::repeat_fact] = "after a rise";
  }
  // A repeat that did not end leaves a rise suspected, and the night whole.
  std::erase_if(
      runs, [](const LoadedRun& run) { return !run.complete || (run.measurements.empty() && run.results.empty()); });
  return runs;
}

}  // namespace gpuassay::nightly
