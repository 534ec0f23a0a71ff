#include "history/loaded_run.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <array>

#include "gpuassay/apis.hpp"

namespace gpuassay::history {

std::size_t LoadedRun::index_of(const record::Place& place) const {
  return std::ranges::find(devices, place.device, &protocol::DeviceRecord::id) - devices.begin();
}

std::string_view to_string(LoadedRun::Format format) {
  constexpr std::array words{"a gpuassay report", "Google Benchmark's output", "nvbench's output",
                             "pytest-benchmark's output"};
  return words.at(static_cast<std::size_t>(format));
}

bool is_lost(std::optional<protocol::Status> status, const Facts& earlier, const Facts& later) {
  const auto agree = [&](const char* name) {
    return earlier.contains(name) ? later.contains(name) && earlier.at(name) == later.at(name) : !later.contains(name);
  };
  if (!status) return later.contains(selection_fact) && agree(selection_fact);
  return is_skip(*status) && agree(size_fact) && (*status == protocol::Status::unsupported || agree(budget_fact));
}

bool is_gpu(const protocol::DeviceRecord& device) {
  const Api* api = find_api(device.api);
  return device.is_gpu() || (api != nullptr && api->has_only_gpus);
}

std::string digest_of(const LoadedRun& run) {
  const auto commit = run.facts.find("commit");
  std::string text = fmt::format("{}\n{}\n{:.12e}\n{}\n{}\n{}\n{}\n{}\n", run.host, run.started, run.seconds, run.seed,
                                 run.shard, run.complete, run.missing, commit == run.facts.end() ? "" : commit->second);
  // Clang 19 cannot link format_to against an fmt 9 that GCC built.
  for (const protocol::DeviceRecord& device : run.devices) {
    text += fmt::format("{}\t{}\t{}\t{}\n", device.id, device.name, device.driver, device.hardware);
  }
  for (const record::Result& result : run.results) {
    text += fmt::format("{}\t{}\t{}\t{}\t{}\n", run.index_of(result), result.binding, result.name,
                        to_string(result.status), result.peak_bytes);
  }
  for (const record::Measurement& measured : run.measurements) {
    text += fmt::format("{}\t{}\t{}\t{:.12e}\t{}\n", run.index_of(measured), measured.binding, measured.name,
                        measured.seconds, measured.peak_bytes);
  }
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::vector<Difference> differences(const Facts& before, const Facts& after) {
  std::map<std::string, Difference> all;
  for (const auto& [name, value] : before) {
    all[name].before = value;
  }
  for (const auto& [name, value] : after) {
    all[name].after = value;
  }
  std::vector<Difference> found;
  for (const auto& [name, sides] : all) {
    if (sides.before != sides.after) found.push_back({name, sides.before, sides.after});
  }
  return found;
}

std::vector<Difference> contradictions(const Facts& before, const Facts& after) {
  std::vector<Difference> found = differences(before, after);
  std::erase_if(found, [](const Difference& one) { return one.before.empty() || one.after.empty(); });
  return found;
}

}  // namespace gpuassay::history
