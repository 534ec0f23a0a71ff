#include <cxxabi.h>
#include <fmt/core.h>
#include <malloc.h>

#include "fixture/digest.hpp"
#include "fixture/fences.hpp"
#include "fixture/sizing.hpp"
#include "gpuassay/driver_call.hpp"
#include "support/host.hpp"
#include "support/process.hpp"
#include "support/text.hpp"
#include "timing/monitor.hpp"
#include "worker/channel.hpp"

namespace gpuassay::worker {
namespace {

using protocol::Status;
using protocol::Symptom;

Parameters choose_parameters(DeviceSession& session, const Instance& instance) {
  const Parameters& listed = instance.parameters;
  if (!listed.has("n")) return listed;
  return listed.with("n", std::to_string(session.plan().size.value_or(scale(session.device().info(), listed.size()))));
}

std::size_t choose_need(const DeviceInfo& device, const Instance& instance, const Parameters& parameters) {
  const std::size_t declared = instance.definition->grid.need(parameters);
  if (!parameters.has("n")) return declared;
  // In small work-groups a scan has more tiles, and so more scratch.
  const std::size_t need = device.max_group_size < 64 ? declared + declared / 8 : declared;
  // A fixed need is for the largest size that is listed.
  if (declared != instance.info.needs_bytes) return need;
  std::int64_t listed = 1;
  for (const Parameters& other : listed_parameters(instance.definition->grid)) {
    if (other.has("n")) listed = std::max(listed, other.size());
  }
  const std::size_t growth = std::max<std::int64_t>((parameters.size() + listed - 1) / listed, 1);
  return need > SIZE_MAX / growth ? SIZE_MAX : need * growth;
}

// Why the need cannot be met, if it cannot.
std::optional<std::string> find_shortage(DeviceSession& session, const Parameters& parameters, std::size_t need) {
  const DeviceInfo& device = session.device().info();
  const auto shortage = [](std::size_t needed, std::string_view of, std::size_t available, std::string_view source) {
    return fmt::format("needs {} ({} bytes) {}, and {} {} ({} bytes)", format_bytes(needed), needed, of, source,
                       format_bytes(available), available);
  };
  const std::optional<std::size_t> budget = session.plan().memory_budget;
  if (budget && need > *budget) return shortage(need, "of device memory", *budget, "the budget allows");
  if (need > device.memory_bytes) return shortage(need, "of device memory", device.memory_bytes, "the device has");
  const std::size_t largest = parameters.has("n") ? parameters.array_bytes() + 2 * Output::guard_bytes : 0;
  if (largest > device.max_allocation_bytes) {
    return shortage(largest, "in one allocation", device.max_allocation_bytes, "the device allows");
  }
  const std::size_t on_host = support::host_bytes_for(need, device.shares_host_memory);
  // What earlier cases freed may still be in the heap.
  if (on_host > 256 * MiB && on_host > support::available_host_bytes()) malloc_trim(0);
  const std::size_t available = support::available_host_bytes();
  if (on_host > available) return shortage(on_host, "of host memory", available, "the host can give");
  return std::nullopt;
}

bool is_ledgers_refusal(const OutOfMemory& error) {
  const auto [asked, live, allowed] = error.figures();
  return asked > allowed - std::min(live, allowed);
}

// What suggests that a case which passed did not check what its author meant it to.
std::string find_warning(const Trial& trial, const std::vector<std::string>& unread) {
  if (trial.instance.definition->is_benchmark && trial.figures.empty())
    return "warning: the benchmark measured nothing";
  return unread.empty() ? "" : fmt::format("warning: its output of {} was never compared", unread.front());
}

void run_body(DeviceSession& session, const Instance& instance, TrialResult& outcome) {
  const Grid& grid = instance.definition->grid;
  protocol::Result& result = outcome.result;
  const std::string& key = instance.info.measures.empty() ? instance.info.name : instance.info.measures;
  Trial trial{session, instance, choose_parameters(session, instance), Inputs(session.plan().seed, key)};
  const std::size_t need = choose_need(session.device().info(), instance, trial.parameters);
  if (const auto shortage = find_shortage(session, trial.parameters, need)) {
    result.status = Status::no_room;
    result.message = *shortage;
    return;
  }
  session.set_budget(grid.whole_device ? session.plan().memory_budget : need);
  // What the others check depends on the memory that is free, or on what was timed before.
  digest::start(!instance.info.exclusive);
  const fences::Watch watch;
  try {
    instance.definition->factory(trial)->body();
  } catch (const OutOfMemory& error) {
    if (grid.whole_device || !is_ledgers_refusal(error) || error.figures().allowed_bytes != need) throw;
    throw OutOfMemory(fmt::format("the case takes more than the {} that its grid declares with needs(): {}",
                                  format_bytes(need), support::replaced(error.what(), "the budget", "that need")),
                      error.figures());
  }
  const std::string warning = find_warning(trial, fences::Watch::finish());
  result.status = Status::pass;
  result.digest = digest::text();
  if (trial.parameters.values() != instance.parameters.values())
    result.message = "ran with n = " + trial.parameters.text("n");
  result.note = trial.note.empty() ? warning : trial.note;
  if (!result.note.empty()) result.message = trial.note.empty() ? warning : protocol::note_opening + trial.note;
  outcome.figures = std::move(trial.figures);
}

void fail(protocol::Result& result, Symptom symptom, std::string message, protocol::Fault fault = {}) {
  if (result.status == Status::fail) return;
  result.status = Status::fail;
  result.symptom = symptom;
  result.message = std::move(message);
  result.fault = std::move(fault);
}

protocol::Fault fault_of(const std::exception& error) {
  const FailedCall failed = FailedCall::of(error);
  const char* mangled = failed.error_type != nullptr ? failed.error_type->name() : typeid(error).name();
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);
  const auto* shortage = dynamic_cast<const OutOfMemory*>(&error);
  const bool met_limit = shortage != nullptr && !failed.call.empty();
  return {.call = failed.call,
          .driver_status = failed.status,
          .exception = name ? name.get() : mangled,
          .obstacle = met_limit ? protocol::Obstacle::no_memory : protocol::Obstacle::none};
}

void account_for_memory(DeviceSession& session, const Instance& instance, protocol::Result& result) {
  const MemoryUse use = session.settle();
  result.peak_bytes = use.peak_bytes;
  result.leaked_bytes = instance.info.own_process ? 0 : use.live_bytes;
  if (result.leaked_bytes == 0) return;
  fail(result, Symptom::leak,
       fmt::format("{} bytes of device memory were still live when the case ended", use.live_bytes));
}

template <class Step>
void guarded(protocol::Result& result, Step step) {
  try {
    step();
  } catch (const Unsupported& error) {
    result.status = Status::unsupported;
    result.message = error.what();
    if (dynamic_cast<const timing::Throttled*>(&error) != nullptr)
      result.fault.obstacle = protocol::Obstacle::throttled;
  } catch (const HardwareFault& error) {
    fail(result, Symptom::wrong_data, error.what(), {.hardware = error.evidence});
  } catch (const Mismatch& error) {
    fail(result, Symptom::wrong_data, error.what(), {.largest_error = error.largest_error});
  } catch (const Leak& error) {
    fail(result, Symptom::leak, error.what());
  } catch (const std::exception& error) {
    fail(result, Symptom::error, error.what(), fault_of(error));
  } catch (...) {
    fail(result, Symptom::error, "the case threw something that is not a std::exception");
  }
}

}  // namespace

TrialResult run_trial(DeviceSession& session, const Instance& instance) {
  const auto start = support::Clock::now();
  TrialResult outcome{{.name = instance.info.name}, {}};
  guarded(outcome.result, [&] { run_body(session, instance, outcome); });
  guarded(outcome.result, [&] { account_for_memory(session, instance, outcome.result); });
  if (outcome.result.status == Status::fail || instance.info.own_process) session.reset();
  outcome.result.seconds = support::seconds_since(start);
  return outcome;
}

}  // namespace gpuassay::worker
