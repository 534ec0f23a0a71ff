#include "diagnosis/excuses.hpp"

#include <fmt/core.h>

#include "diagnosis/similarity.hpp"

namespace gpuassay::diagnosis {
namespace {

using protocol::Status;
using protocol::Symptom;
using supervisor::Outcome;

// The embedded profile need not filter floats. It may round them to zero, flush halves, and divide and convert less
// exactly, none of which moves a result by more than this.
constexpr double embedded_error = 0x1p-9;

// A case that has no choice of formats reads floats.
bool filters_floats(const std::map<std::string, std::string>& parameters) {
  return parameters.contains("filter") && parameters.at("filter") == "linear" &&
         (!parameters.contains("format") || parameters.at("format") == "float32");
}

void excuse(protocol::Result& result, Status status, std::string message) {
  result.status = status;
  result.symptom = Symptom::none;
  result.message = std::move(message);
}

bool breaks_no_rule(const Outcome& outcome) {
  const auto& [suite, target, info, seed] = outcome.task;
  if (outcome.result.fault.obstacle != protocol::Obstacle::none) return false;
  if (std::ranges::count(info->note_on, target->device.api) > 0) return true;
  if (!target->device.embedded_profile || suite->is_users || outcome.result.symptom != Symptom::wrong_data)
    return false;
  const double error = outcome.result.fault.largest_error;
  return (error > 0 && error <= embedded_error) || filters_floats(info->parameters);
}

// A raw case says which call failed, and other bindings may not.
bool needs_compiler(const Outcome& outcome) {
  if (outcome.task.suite->is_users || outcome.result.symptom != Symptom::error) return false;
  return !is_raw(outcome) || outcome.result.fault.call == "clBuildProgram";
}

}  // namespace

std::string describe_room(const supervisor::Task& task, const supervisor::Settings& settings) {
  const protocol::DeviceRecord& device = task.target->device;
  return fmt::format("needs {} beside its worker's contexts, and {} of the device's {}",
                     format_bytes(need_of(task, settings.size)),
                     device.free_bytes ? format_bytes(device.room()) + " were free" : "other programs may hold some",
                     format_bytes(device.memory_bytes));
}

void settle_status(KnownDefects& defects, const supervisor::Settings& settings, Outcome& outcome) {
  protocol::Result& result = outcome.result;
  const protocol::DeviceRecord& device = outcome.task.target->device;
  if (is_failure(result.status)) {
    if (result.fault.obstacle == protocol::Obstacle::no_memory && is_tight(outcome.task, settings.size)) {
      excuse(result, Status::no_room, describe_room(outcome.task, settings) + ": " + result.message);
    } else if (device.embedded_profile && !device.builds_kernels && needs_compiler(outcome)) {
      excuse(result, Status::unsupported, device.id + " lacks a compiler or 64-bit integers: " + result.message);
    }
  }
  if (result.note.empty()) defects.apply(outcome);
  if (!is_failure(result.status) || !breaks_no_rule(outcome)) return;
  result.note = result.message;
  excuse(result, Status::pass, protocol::note_opening + result.note);
}

}  // namespace gpuassay::diagnosis
