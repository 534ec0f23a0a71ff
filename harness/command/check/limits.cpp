#include "check/limits.hpp"

#include <algorithm>

#include "supervisor/plan.hpp"
#include "supervisor/runner.hpp"

namespace gpuassay::check {
namespace {

using Rates = std::map<std::string, double>;

// Whether it says as much of the memory or the link as a limit does, and not of a cache. A CPU's limits have no more
// than 128 MiB themselves.
bool is_like_limit(const record::Measurement& measured, const protocol::DeviceRecord& device) {
  const bool may_be_cached = measured.mode != "cold" && !is_transfer(measured.traffic) && !device.shares_host_memory;
  return measured.mode != "hot" && !measured.is_users && measured.bytes >= (may_be_cached ? GiB : 64 * MiB);
}

std::string link_of(Traffic traffic) {
  return traffic == Traffic::upload ? "link to device" : "link to host";
}

// A measurement's own rates, under the names of the limits that bound them.
Rates demands_of(const record::Measurement& measured) {
  Rates rates;
  if (measured.seconds <= 0 || measured.layer == Layer::device) return rates;
  if (is_transfer(measured.traffic)) return {{link_of(measured.traffic), measured.bytes_per_second}};
  if (!measured.is_users) return rates;
  if (measured.bytes_per_second > 0) rates["memory"] = measured.bytes_per_second;
  if (const auto flops = measured.counts.find(protocol::flop_unit); flops != measured.counts.end())
    rates[measured.choice("type") == "float64" ? "float64" : "float32"] = flops->second / measured.seconds;
  return rates;
}

std::string limit_of(const protocol::CaseInfo& info) {
  if (info.control == Control::memory_speed) return "memory";
  if (info.control == Control::link_speed) return "link to " + info.parameters.at("to");
  return info.control == Control::arithmetic_speed ? info.parameters.at("type") : "";
}

// The most that any large work of a run reached in some traffic on a device.
struct Best {
  double rate = 0;
  std::string by = {};
};
using Bests = std::map<std::pair<std::string, Traffic>, Best>;

Bests bests_of(const record::Run& run) {
  Bests bests;
  for (const record::Measurement& measured : run.measurements) {
    if (!is_like_limit(measured, run.device(measured.device))) continue;
    const auto offer = [&](Traffic traffic, double rate, const std::string& by) {
      Best& best = bests[{measured.device, traffic}];
      if (rate > best.rate) best = {rate, by};
    };
    const auto offer_copy = [&](double rate, const std::string& by) {
      offer(Traffic::copy, rate, by);
      offer(Traffic::read, rate / 2, by);
      offer(Traffic::write, rate / 2, by);
    };
    if (measured.traffic == Traffic::copy) offer_copy(measured.bytes_per_second, measured.name);
    if (measured.traffic != Traffic::none) offer(measured.traffic, measured.bytes_per_second, measured.name);
    if (measured.fraction_of_copy > 0)
      offer_copy(measured.bytes_per_second / measured.fraction_of_copy, "a benchmark's baseline");
  }
  return bests;
}

// What the run has shown of the limits of a device.
Rates limits_from(const Bests& bests, const std::string& device) {
  Rates rates;
  for (const auto& [key, best] : bests) {
    if (key.first != device) continue;
    double& rate = rates[is_transfer(key.second) ? link_of(key.second) : "memory"];
    rate = std::max(rate, best.rate);
  }
  return rates;
}

void raise_limits(record::Run& run, const Bests& bests) {
  for (record::Measurement& measured : run.measurements) {
    const auto best = bests.find({measured.device, measured.traffic});
    if (measured.layer != Layer::device || best == bests.end() || best->second.rate <= measured.bytes_per_second)
      continue;
    measured.reached = best->second.rate;
    measured.reached_by = best->second.by;
  }
}

// The limits that some measurement needs, by device. One that the run has measured is not measured again.
std::map<std::string, Rates> measure_limits(const record::Run& run, std::vector<supervisor::Task> tasks,
                                            const supervisor::Settings& settings, std::size_t jobs) {
  std::map<std::string, Rates> limits;
  for (const record::Measurement& measured : run.measurements) {
    for (const auto& demand : demands_of(measured)) {
      limits[measured.device][demand.first] = 0;
    }
  }
  std::erase_if(tasks, [&](const supervisor::Task& task) {
    const protocol::DeviceRecord& device = task.target->device;
    if (device.is_simulator() || !limits[device.id].contains(limit_of(*task.info))) return true;
    const auto known = std::ranges::find_if(run.measurements, [&](const record::Measurement& measured) {
      return measured.device == device.id && measured.name == task.info->measures;
    });
    if (known == run.measurements.end()) return false;
    double& limit = limits[device.id][limit_of(*task.info)];
    limit = std::max(limit, known->rate());
    return true;
  });
  if (tasks.empty()) return limits;
  for (const supervisor::Outcome& outcome : run_tasks(tasks, settings, jobs, [](supervisor::Outcome&) {}).outcomes) {
    double& limit = limits[outcome.task.target->device.id][limit_of(*outcome.task.info)];
    if (!outcome.measurements.empty()) limit = std::max(limit, outcome.measurements.front().rate());
  }
  return limits;
}

}  // namespace

void rate_by_limits(record::Run& run, const std::vector<supervisor::Task>& controls,
                    const std::vector<const supervisor::Target*>& targets, const supervisor::Settings& settings,
                    std::size_t jobs) {
  const Bests bests = bests_of(run);
  raise_limits(run, bests);
  if (std::ranges::all_of(run.measurements, [](const auto& measured) { return demands_of(measured).empty(); })) return;
  std::map<std::string, Rates> limits = measure_limits(run, assign_targets(controls, targets), settings, jobs);
  for (record::Measurement& measured : run.measurements) {
    for (const auto& [name, rate] : demands_of(measured)) {
      if (limits[measured.device][name] <= 0) continue;
      const double limit = std::max(limits[measured.device][name], limits_from(bests, measured.device)[name]);
      measured.limits[name] = limit;
      if (rate / limit <= measured.fraction_of_limit) continue;
      measured.bound_by = name;
      measured.fraction_of_limit = rate / limit;
    }
  }
}

}  // namespace gpuassay::check
