#include "worker/trial.hpp"

#include <fmt/core.h>

#include <chrono>

#include "fixture/digest.hpp"
#include "protocol/host_memory.hpp"
#include "worker/sizing.hpp"

namespace gpuassay::worker {
namespace {

using protocol::Status;
using protocol::Symptom;

Parameters choose_parameters(Station& station, const Instance& instance) {
  const Parameters& listed = instance.parameters;
  if (!listed.has("n")) return listed;
  return listed.with("n", std::to_string(station.plan().size.value_or(scale(station.device().info(), listed.size()))));
}

// Why the need cannot be met, if it cannot.
std::optional<std::string> find_shortage(Station& station, const Parameters& parameters, std::size_t need) {
  const DeviceInfo& device = station.device().info();
  const auto shortage = [](std::size_t needed, std::string_view of, std::size_t available, std::string_view source) {
    return fmt::format("needs {} ({} bytes) {}, and {} {} ({} bytes)", format_bytes(needed), needed, of, source,
                       format_bytes(available), available);
  };
  const std::optional<std::size_t> budget = station.plan().memory_budget;
  if (budget && need > *budget) return shortage(need, "of device memory", *budget, "the budget allows");
  if (need > device.memory_bytes) return shortage(need, "of device memory", device.memory_bytes, "the device has");
  const std::size_t largest = parameters.has("n") ? parameters.array_bytes() + 2 * Output::guard_bytes : 0;
  if (largest > device.max_allocation_bytes) {
    return shortage(largest, "in one allocation", device.max_allocation_bytes, "the device allows");
  }
  const std::size_t on_host = protocol::host_bytes_for(need, device.shares_host_memory);
  const std::size_t available = protocol::available_host_bytes();
  if (on_host > available) return shortage(on_host, "of host memory", available, "the host can give");
  return std::nullopt;
}

void run_body(Station& station, const Instance& instance, Verdict& verdict) {
  const Grid& grid = instance.definition->grid;
  protocol::Result& result = verdict.result;
  const std::string& key = instance.info.measures.empty() ? instance.info.name : instance.info.measures;
  Trial trial{station, instance, choose_parameters(station, instance), Inputs(station.plan().seed, key)};
  const std::size_t need = grid.need(trial.parameters);
  if (const auto shortage = find_shortage(station, trial.parameters, need)) {
    result.status = Status::no_room;
    result.message = *shortage;
    return;
  }
  station.set_budget(grid.whole_device ? station.plan().memory_budget : need);
  // What the others check depends on the memory that is free, or on what was timed before.
  digest::start(!instance.info.exclusive);
  instance.definition->factory(trial)->body();
  result.status = Status::pass;
  result.digest = digest::text();
  if (trial.parameters.values() != instance.parameters.values())
    result.message = "ran with n = " + trial.parameters.text("n");
  verdict.figures = std::move(trial.figures);
}

void fail(protocol::Result& result, Symptom symptom, std::string message) {
  if (result.status == Status::fail) return;
  result.status = Status::fail;
  result.symptom = symptom;
  result.message = std::move(message);
}

void account_for_memory(Station& station, const Instance& instance, protocol::Result& result) {
  const MemoryUse use = station.settle();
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
  } catch (const Mismatch& error) {
    fail(result, Symptom::wrong_data, error.what());
  } catch (const Leak& error) {
    fail(result, Symptom::leak, error.what());
  } catch (const std::exception& error) {
    fail(result, Symptom::error, error.what());
  } catch (...) {
    fail(result, Symptom::error, "the case threw something that is not a std::exception");
  }
}

}  // namespace

const Device& Station::device() {
  if (!device_) device_ = find_device(plan_.device);
  return *device_;
}

const Context& Station::context() {
  // A cached binary would hide a compiler that has broken since.
  if (!context_) context_.emplace(device(), ContextOptions{.memory_budget = budget_, .cache = {.enabled = false}});
  return *context_;
}

const Program& Station::program(std::string_view source) {
  auto found = programs_.find(source);
  if (found == programs_.end()) found = programs_.emplace(source, context().program(source)).first;
  return found->second;
}

void Station::set_budget(std::optional<std::size_t> bytes) {
  budget_ = bytes;
  if (context_) context_->set_memory_budget(bytes);
}

MemoryUse Station::settle() {
  if (!context_) return {};
  context_->queue().finish();
  context_->trim();
  const MemoryUse use = context_->memory();
  context_->reset_peak();
  return use;
}

void Station::reset() {
  programs_.clear();
  context_.reset();
}

Verdict run_trial(Station& station, const Instance& instance) {
  const auto start = std::chrono::steady_clock::now();
  Verdict verdict{{.name = instance.info.name}, {}};
  guarded(verdict.result, [&] { run_body(station, instance, verdict); });
  guarded(verdict.result, [&] { account_for_memory(station, instance, verdict.result); });
  if (verdict.result.status == Status::fail || instance.info.own_process) station.reset();
  verdict.result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return verdict;
}

}  // namespace gpuassay::worker
