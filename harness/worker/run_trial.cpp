#include <cxxabi.h>
#include <fmt/core.h>
#include <malloc.h>

#include <filesystem>

#include "fixture/digest.hpp"
#include "fixture/fences.hpp"
#include "fixture/omissions.hpp"
#include "fixture/sizing.hpp"
#include "fixture/wrong_elements.hpp"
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

/// What a case has done wrong, if it is a user's: the rest of a sentence that starts with the case's place.
using Mistake = std::string_view;

constexpr Mistake leaves_unchecked = "does not check all that it should";
constexpr Mistake exceeds_need = "takes more memory than it declares";
constexpr Mistake is_refused = "makes a call that is refused before any driver sees it";
constexpr Mistake overruns = "runs work that writes outside its output";

void run_body(DeviceSession& session, const Instance& instance, const std::function<bool()>& is_settled,
              TrialResult& outcome, Mistake& mistake) {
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
  checks::restart();
  const fences::Watch watch;
  std::vector<std::string> unread;
  bool has_begun = false;
  try {
    std::unique_ptr<Fixture> fixture = instance.definition->factory(trial);
    has_begun = true;
    fixture->body();
    fixture.reset();
    unread = fences::Watch::finish();
  } catch (const Mismatch&) {
    // A benchmark's fixture times a copy first, which is not the user's work.
    if (has_begun && fences::Watch::has_seen_overrun()) mistake = overruns;
    throw;
  } catch (const OutOfMemory& error) {
    if (grid.whole_device || !is_ledgers_refusal(error) || error.figures().allowed_bytes != need) throw;
    mistake = exceeds_need;
    throw OutOfMemory(fmt::format("the case takes more than the {} that its grid declares with needs(): {}",
                                  format_bytes(need), support::replaced(error.what(), "the budget", "that need")),
                      error.figures());
  } catch (const std::exception& error) {
    // The harness refuses with a plain logic_error. The standard library throws only classes derived from it.
    const bool is_refusal =
        dynamic_cast<const ArgumentError*>(&error) != nullptr || typeid(error) == typeid(std::logic_error);
    if (has_begun && is_refusal && FailedCall::of(error).call.empty()) mistake = is_refused;
    throw;
  }
  const std::string omission = is_settled && is_settled() ? "" : checks::find_omission(trial, unread);
  if (!omission.empty() && !is_own_suite) {
    mistake = leaves_unchecked;
    throw std::logic_error(omission);
  }
  const std::string warning = omission.empty() ? "" : "warning: " + omission;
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
  } catch (const WrongElements& error) {
    fail(result, Symptom::wrong_data, error.what(), {.largest_error = error.largest_error, .misses = error.misses});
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

TrialResult run_trial(DeviceSession& session, const Instance& instance, const std::function<bool()>& is_settled) {
  const auto start = support::Clock::now();
  TrialResult outcome{{.name = instance.info.name}, {}};
  Mistake mistake;
  guarded(outcome.result, [&] { run_body(session, instance, is_settled, outcome, mistake); });
  if (!mistake.empty() && !is_own_suite) {
    const auto [file, line] = instance.definition->place;
    outcome.result.fault.program =
        fmt::format("the case at {}:{} {}", std::filesystem::path(file).filename().string(), line, mistake);
  }
  guarded(outcome.result, [&] { account_for_memory(session, instance, outcome.result); });
  if (outcome.result.status == Status::fail || instance.info.own_process) session.reset();
  outcome.result.seconds = support::seconds_since(start);
  return outcome;
}

}  // namespace gpuassay::worker
