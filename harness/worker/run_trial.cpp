#include <cxxabi.h>
#include <fmt/core.h>

#include <filesystem>

#include "fixture/digest.hpp"
#include "fixture/fences.hpp"
#include "fixture/limits.hpp"
#include "fixture/omissions.hpp"
#include "fixture/wrong_elements.hpp"
#include "gpuassay/driver_call.hpp"
#include "record/leaks.hpp"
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
  const std::int64_t size = session.plan().size.value_or(rules::scale(limits_of(session), listed.size()));
  return listed.with("n", std::to_string(size));
}

std::size_t choose_need(const rules::Limits& limits, const Instance& instance, const Parameters& parameters) {
  const Grid& grid = instance.definition->grid;
  if (!parameters.has("n")) return grid.need(parameters);
  rules::SizedCase sized{
      .declared_bytes = grid.need(parameters), .listed_bytes = instance.info.needs_bytes, .size = parameters.size()};
  for (const Parameters& other : listed_parameters(grid)) {
    if (other.has("n")) sized.largest_listed_size = std::max(sized.largest_listed_size, other.size());
  }
  return rules::choose_need(limits, sized);
}

std::size_t largest_allocation(const Parameters& parameters) {
  return parameters.has("n") ? parameters.array_bytes() + 2 * Output::guard_bytes : 0;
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
  const rules::Limits limits = limits_of(session);
  const std::size_t need = choose_need(limits, instance, trial.parameters);
  const std::string shortage = rules::find_shortage(limits, need, largest_allocation(trial.parameters));
  if (!shortage.empty()) {
    result.status = Status::no_room;
    result.message = shortage;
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
  result.driver_calls = trial.driver_calls;
  result.shape = trial.shape;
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
  protocol::fail_if_leaked(result);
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
