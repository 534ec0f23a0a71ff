#include "diagnosis/digests.hpp"

#include <fmt/core.h>

#include <map>

namespace gpuassay::diagnosis {

void compare_digests(std::vector<supervisor::Outcome>& outcomes) {
  std::map<std::pair<const supervisor::Target*, std::string>, const supervisor::Outcome*> firsts;
  for (supervisor::Outcome& outcome : outcomes) {
    protocol::Result& result = outcome.result;
    if (!is_success(result.status) || result.digest.empty()) continue;
    const supervisor::Outcome& first = *firsts.try_emplace({outcome.task.target, result.name}, &outcome).first->second;
    if (first.task.suite->binding == outcome.task.suite->binding || first.result.digest == result.digest) continue;
    result.status = protocol::Status::fail;
    result.symptom = protocol::Symptom::wrong_data;
    result.message = fmt::format("its exact results have the digest {}, and those of {} have {}", result.digest,
                                 first.task.suite->binding, first.result.digest);
    outcome.shows_with = {first.task};
    outcome.evidence.emplace_back("each matched its own reference, so the two draw or compare different data");
  }
}

}  // namespace gpuassay::diagnosis
