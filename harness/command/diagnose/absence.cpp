// A program that finds no device.

#include <fmt/format.h>

#include "diagnose/host_side.hpp"
#include "diagnosis/doctor.hpp"
#include "gpuassay/apis.hpp"
#include "watch/survey.hpp"

namespace gpuassay::diagnose {

bool charge_absence(Proceedings& proceedings) {
  const Recorded& recorded = proceedings.recorded;
  const watch::Execution& execution = recorded.execution;
  if (recorded.has_passed() || execution.totals().requests > 0 || recorded.board.launches() > 0) return false;
  const auto names_device = [](const auto& failure) { return !failure.device.name.empty(); };
  if (std::ranges::any_of(recorded.failures, names_device)) return false;
  // A simulator that is not registered is not the program's to find.
  const supervisor::Inventory inventory(replay::Replayer::usual_seconds);
  std::vector<std::string> lacking;
  std::string_view only_api;
  for (const auto& [used, api] : {std::pair(watch::Api::opencl, &opencl_api), {watch::Api::cuda, &cuda_api}}) {
    const bool is_hooked = execution.totals().hooked.at(static_cast<std::size_t>(used));
    // A loader that was preloaded says nothing of what the program wants.
    const bool is_loaded = execution.apis.contains(used) && (used == watch::Api::cuda || !watch::find_better_loader());
    const auto is_of_it = [name = api->name](const replay::Target& target) { return target.device.api == name; };
    if (!is_hooked && !is_loaded) continue;
    if (std::ranges::any_of(inventory.targets, is_of_it)) return false;
    only_api = lacking.empty() ? api->name : std::string_view();
    lacking.emplace_back(api->title);
  }
  if (lacking.empty()) return false;
  Charge charge{{.cause = fmt::format("the program loads {}, and has no device of it", fmt::join(lacking, " and ")),
                 .blame = record::Blame::environment,
                 .advice = "`gpuassay doctor` lists the drivers"}};
  for (const protocol::Problem& problem : diagnosis::find_problems(inventory, only_api)) {
    if (charge.evidence.empty()) charge.advice = problem.advice;
    charge.evidence.push_back(problem.cause);
  }
  proceedings.casebook.add(nullptr, "command/run", std::move(charge));
  return true;
}

}  // namespace gpuassay::diagnose
