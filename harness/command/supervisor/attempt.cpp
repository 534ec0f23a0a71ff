#include "supervisor/attempt.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "record/leaks.hpp"
#include "supervisor/surroundings.hpp"
#include "support/text.hpp"

namespace gpuassay::supervisor {
namespace {

using protocol::Obstacle;
using protocol::Status;
using protocol::Symptom;
using Ending = Conversation::Ending;

constexpr double longest_load_seconds = 15;

bool opens_simulator_report(const std::string& line) {
  constexpr auto openings =
      std::to_array<std::string_view>({"Invalid read", "Invalid write", "Invalid memory", "Invalid address",
                                       "Unaligned address", "Index (", "Read-write data race", "Write-write data race",
                                       "Work-group divergence", "Work-item finished without", "OCLGRIND FATAL ERROR"});
  return std::any_of(openings.begin(), openings.end(), [&](auto opening) { return line.starts_with(opening); });
}

// Oclgrind prints what it finds, while its API reports success.
void apply_simulator_reports(Outcome& outcome) {
  if (outcome.task.target->device.driver_name != "oclgrind") return;
  std::istringstream log(outcome.log);
  for (std::string line; std::getline(log, line);) {
    if (!opens_simulator_report(line)) continue;
    std::string message = "Oclgrind reported: " + line;
    for (int shown = 0; shown < 6 && std::getline(log, line) && !line.empty(); ++shown) {
      message += "\n" + line;
    }
    if (outcome.result.status == Status::fail) message += "\n" + outcome.result.message;
    outcome.result.status = Status::fail;
    outcome.result.symptom = message.find("FATAL") != std::string::npos ? Symptom::error : Symptom::bad_access;
    outcome.result.message = message;
    outcome.result.fault = {};
    return;
  }
}

// A fault's fields are optional, and a binding's own errors may have only a message.
void fill_fault_from_message(protocol::Result& result) {
  protocol::Fault& fault = result.fault;
  const std::string line = result.message.substr(0, result.message.find('\n'));
  if (fault.exception.empty() && line.starts_with("ModuleNotFoundError: ")) fault.exception = "ModuleNotFoundError";
  // Only a whole word is a status: PoCL's version has POCL_DEBUG in it.
  for (std::size_t start = 0, end = 0; end != std::string::npos && fault.driver_status.empty(); start = end + 1) {
    end = line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_", start);
    const std::string word = line.substr(start, end - start);
    if (word.starts_with("CL_") || word.starts_with("CUDA_ERROR_") || word.starts_with("NVRTC_ERROR_"))
      fault.driver_status = word;
  }
}

Obstacle find_obstacle(const protocol::Fault& fault, bool is_tight) {
  const std::string& status = fault.driver_status;
  // Where memory is ample, OpenCL's drivers also give this one for a kernel's bad access.
  const bool lacks_resources = status == "CL_OUT_OF_RESOURCES" && (is_tight || fault.call.starts_with("clCreate"));
  if (lacks_resources || status == "CL_MEM_OBJECT_ALLOCATION_FAILURE" || status == "CL_OUT_OF_HOST_MEMORY" ||
      status == "CUDA_ERROR_OUT_OF_MEMORY") {
    return Obstacle::no_memory;
  }
  if (fault.call == "clCreateContext" || fault.call == "cuDevicePrimaryCtxRetain" ||
      status == "CL_DEVICE_NOT_AVAILABLE" || status == "CUDA_ERROR_DEVICE_UNAVAILABLE") {
    return Obstacle::no_device;
  }
  return status == "CUDA_ERROR_LAUNCH_TIMEOUT" ? Obstacle::watchdog : fault.obstacle;
}

void accept_result(Outcome& outcome, protocol::Result result, const Settings& settings) {
  const Status status = result.status;
  if (status != Status::pass && status != Status::fail && status != Status::unsupported && status != Status::no_room) {
    result.message =
        "the worker gave the status \"" + std::string(to_string(status)) + "\", which only the supervisor may";
    result.status = Status::fail;
  }
  if (result.status == Status::pass) protocol::fail_if_leaked(result);
  if (result.status == Status::fail && result.symptom == Symptom::none) result.symptom = Symptom::error;
  if (result.symptom == Symptom::error) {
    fill_fault_from_message(result);
    result.fault.obstacle = find_obstacle(result.fault, is_tight(outcome.task, settings.size));
  }
  outcome.result = std::move(result);
  apply_simulator_reports(outcome);
}

protocol::Result describe_fault(const Conversation& worker, const std::string& log) {
  const std::string when = worker.has_finished() ? " as it exited" : "";
  return worker.failure("", "the worker " + worker.fault() + when + quote_log(log));
}

Environment environment_for(const Task& first, const Settings& settings) {
  Environment environment = surroundings_of(*first.suite, first.target->environment);
  // These programs are seldom built twice. PoCL's cache has no limit, and in CUDA's they would push out the user's own.
  const bool is_generated_kernel = first.info->is_numbered && !first.info->is_sequence() && !is_array_program(first);
  if (is_generated_kernel && (first.seed || !settings.candidate.empty())) {
    environment["POCL_KERNEL_CACHE"] = "0";
    environment["CUDA_CACHE_DISABLE"] = "1";
  }
  for (const auto& [name, value] : settings.environment) {
    environment[name] = value;
  }
  return environment;
}

}  // namespace

protocol::Request make_plan(const Batch& batch, const Settings& settings) {
  const protocol::DeviceRecord& device = batch.front().target->device;
  protocol::Request plan{.command = "run",
                         .device = batch.front().target->worker_id,
                         .seed = batch.front().seed.value_or(settings.seed),
                         .tier = settings.tier,
                         .memory_budget = settings.memory_budget,
                         .size = settings.size,
                         .free_bytes = device.is_shared() ? device.free_bytes : std::nullopt,
                         .varies = settings.varies,
                         .is_pooled = settings.rounds(batch.front()) >= 4,
                         .axes = batch.front().suite->axes,
                         .unoptimised = settings.unoptimised,
                         .candidate = settings.candidate,
                         .turn_seconds = settings.turn_seconds};
  // The time that is left of a burn-in is shared among its loads, which take turns.
  if (settings.until != Clock::time_point::max()) {
    const double share = -support::seconds_since(settings.until) / static_cast<double>(batch.size());
    plan.load_seconds = std::clamp(share, 0.0, std::min(longest_load_seconds, settings.timeout_seconds / 4));
  }
  for (const Task& task : batch) {
    plan.cases.push_back(task.info->name);
    if ((task.info->is_sequence() || task.info->is_numbered) && plan.avoid.empty()) plan.avoid = settings.avoids(task);
  }
  return plan;
}

Follower::Follower(const Batch& batch, const Settings& settings, OutcomeListener listener)
    : batch_(batch),
      settings_(settings),
      listener_(std::move(listener)),
      worker_(batch.front().suite->command, environment_for(batch.front(), settings), make_plan(batch, settings),
              settings.timeout_seconds) {
  start_next();
}

Follower::Pause Follower::proceed(bool gives_turn) {
  if (pause_ == Pause::turn) worker_.give_turn(gives_turn);
  if (pause_ == Pause::result) worker_.reply(goes_on_);
  if (pause_ != Pause::end) pause_ = follow();
  return pause_;
}

Follower::Pause Follower::follow() {
  while (std::optional<protocol::Record> record = worker_.next()) {
    if (auto* measurement = std::get_if<protocol::Measurement>(&*record))
      current_.measurements.push_back(std::move(*measurement));
    if (auto* headroom = std::get_if<protocol::Headroom>(&*record)) current_.headroom.push_back(std::move(*headroom));
    if (auto* reading = std::get_if<protocol::Reading>(&*record)) current_.readings.push_back(std::move(*reading));
    if (auto* result = std::get_if<protocol::Result>(&*record)) return take_result(std::move(*result));
    if (std::holds_alternative<protocol::Turn>(*record) && settings_.turn_seconds > 0) return Pause::turn;
  }
  return conclude();
}

// A worker that has left its plan is given up.
Follower::Pause Follower::take_result(protocol::Result result) {
  if (!expects_result_) return Pause::end;
  current_.log = worker_.take_log();
  const bool is_planned = result.name == current_.task.info->name;
  if (!is_planned) result = {.status = Status::fail, .message = "the worker answered for " + result.name};
  accept_result(current_, std::move(result), settings_);
  finish_current();
  return is_planned ? Pause::result : Pause::end;
}

Follower::Pause Follower::conclude() {
  if (worker_.ending() == Ending::interrupted) return Pause::end;
  const std::string log = worker_.take_log();
  if (expects_result_) {
    current_.log = log;
    current_.result = describe_fault(worker_, log);
    if (worker_.has_finished())
      current_.result = {
          .status = Status::fail, .symptom = Symptom::error, .message = "the worker ended without running it"};
    current_.result.seconds = support::seconds_since(started_);
    finish_current();
  } else if (worker_.ending() != Ending::normal) {
    attempt_.bad_exit = describe_fault(worker_, log);
    attempt_.bad_exit->symptom = Symptom::crash_at_exit;
  }
  return Pause::end;
}

void Follower::start_next() {
  expects_result_ = goes_on_ && attempt_.outcomes.size() < batch_.size();
  if (expects_result_) current_ = {batch_[attempt_.outcomes.size()], {}};
  started_ = Clock::now();
}

void Follower::finish_current() {
  const auto [source, log] = worker_.take_build();
  current_.result.name = current_.task.info->name;
  if (current_.result.status != Status::pass) current_.measurements.clear();
  if (is_failure(current_.result.status)) {
    current_.build = {support::clean_text(source), support::clean_text(log)};
    current_.earlier.assign(batch_.begin(), batch_.begin() + static_cast<std::ptrdiff_t>(attempt_.outcomes.size()));
    if (current_.task.info->shares_program)
      current_.earlier.insert(current_.earlier.end(), batch_.begin() + std::ssize(current_.earlier) + 1, batch_.end());
  }
  goes_on_ = !listener_ || listener_(current_);
  attempt_.outcomes.push_back(std::move(current_));
  start_next();
}

Attempt attempt(const Batch& batch, const Settings& settings, const OutcomeListener& listener) {
  Follower follower(batch, settings, listener);
  while (follower.proceed() != Follower::Pause::end) {
  }
  return std::move(follower.attempt());
}

}  // namespace gpuassay::supervisor
