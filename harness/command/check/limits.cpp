#include "check/limits.hpp"

#include <algorithm>

#include "supervisor/plan.hpp"
#include "supervisor/runner.hpp"

namespace gpuassay::check {
namespace {

using Rates = std::map<std::string, double>;

// A measurement's own rates, under the names of the limits that bound them.
Rates demands_of(const record::Measurement& measured) {
  Rates rates;
  if (!measured.is_users || measured.seconds <= 0) return rates;
  if (measured.bytes_per_second > 0) rates["memory"] = measured.bytes_per_second;
  if (const auto flops = measured.counts.find(protocol::flop_unit); flops != measured.counts.end())
    rates[measured.choice("type") == "float64" ? "float64" : "float32"] = flops->second / measured.seconds;
  return rates;
}

std::string limit_of(const protocol::CaseInfo& info) {
  if (info.control == Control::memory_speed) return "memory";
  return info.control == Control::arithmetic_speed ? info.parameters.at("type") : "";
}

}  // namespace

void rate_by_limits(record::Run& run, const std::vector<supervisor::Task>& controls,
                    const std::vector<const supervisor::Target*>& targets, const supervisor::Settings& settings,
                    std::size_t jobs) {
  std::map<std::string, Rates> limits;
  for (const record::Measurement& measured : run.measurements) {
    for (const auto& demand : demands_of(measured)) {
      limits[measured.device][demand.first] = 0;
    }
  }
  if (limits.empty()) return;
  std::vector<supervisor::Task> tasks = assign_targets(controls, targets);
  std::erase_if(tasks, [&](const supervisor::Task& task) {
    return task.target->device.is_simulator() || !limits[task.target->device.id].contains(limit_of(*task.info));
  });
  for (const supervisor::Outcome& outcome : run_tasks(tasks, settings, jobs, [](supervisor::Outcome&) {}).outcomes) {
    double& limit = limits[outcome.task.target->device.id][limit_of(*outcome.task.info)];
    if (!outcome.measurements.empty()) limit = std::max(limit, outcome.measurements.front().rate());
  }
  for (record::Measurement& measured : run.measurements) {
    for (const auto& [name, rate] : demands_of(measured)) {
      const double limit = limits[measured.device][name];
      if (limit <= 0) continue;
      measured.limits[name] = limit;
      if (rate / limit <= measured.fraction_of_limit) continue;
      measured.bound_by = name;
      measured.fraction_of_limit = rate / limit;
    }
  }
}

}  // namespace gpuassay::check
