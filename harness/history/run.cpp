#include "history/run.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "protocol/text.hpp"

namespace gpuassay::history {

std::string printable_name(const std::string& text) {
  std::string name = protocol::clean_text(text);
  std::replace(name.begin(), name.end(), '\n', ' ');
  std::replace(name.begin(), name.end(), '\t', ' ');
  return name;
}

std::string digest_of(const Run& run) {
  const auto commit = run.facts.find("commit");
  std::string text = fmt::format("{}\n{}\n{:.12e}\n{}\n{}\n{}\n{}\n{}\n", run.host, run.started, run.seconds, run.seed,
                                 run.shard, run.complete, run.missing, commit == run.facts.end() ? "" : commit->second);
  // Clang 19 cannot link format_to against an fmt 9 that GCC built.
  for (const Device& device : run.devices) {
    text += fmt::format("{}\t{}\t{}\t{}\n", device.id, device.name, device.driver, device.hardware);
  }
  for (const Result& result : run.results) {
    const auto& [device, binding, name] = result.subject;
    text += fmt::format("{}\t{}\t{}\t{}\t{}\n", device, binding, name, to_string(result.status), result.peak_bytes);
  }
  for (const Measurement& measurement : run.measurements) {
    const auto& [device, binding, name] = measurement.subject;
    text +=
        fmt::format("{}\t{}\t{}\t{:.12e}\t{}\n", device, binding, name, measurement.seconds, measurement.peak_bytes);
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

std::optional<protocol::Status> status_named(std::string_view word) {
  for (int number = 0; number < protocol::status_count; ++number) {
    const auto status = static_cast<protocol::Status>(number);
    if (to_string(status) == word) return status;
  }
  return std::nullopt;
}

}  // namespace gpuassay::history
