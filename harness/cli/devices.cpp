// The commands `devices` and `doctor`.

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "gpuassay/byte_size.hpp"
#include "protocol/text.hpp"
#include "reports/report.hpp"
#include "reports/table.hpp"
#include "supervisor/attempt.hpp"
#include "supervisor/installation.hpp"
#include "supervisor/interruption.hpp"

namespace gpuassay::cli {
namespace {

using reports::Tone;

reports::Row describe(const protocol::DeviceRecord& device) {
  return {{device.id, Tone::heading}, {device.name}, {device.driver}, {format_bytes(device.memory_bytes)}};
}

// Why the device cannot move memory or run a kernel, if it cannot.
std::optional<std::string> find_fault(const supervisor::Target& target, const std::vector<supervisor::Task>& trials,
                                      double timeout_seconds) {
  const supervisor::Attempt done = attempt(assign_targets(trials, {&target}), {.timeout_seconds = timeout_seconds});
  for (const supervisor::Outcome& outcome : done.outcomes) {
    if (outcome.result.status != protocol::Status::pass) return outcome.result.name + ": " + outcome.result.message;
  }
  return done.bad_exit ? std::optional(done.bad_exit->message) : std::nullopt;
}

}  // namespace

int devices(const CheckOptions& options) {
  const supervisor::Inventory inventory(options.timeout_seconds.value_or(listing_seconds));
  if (supervisor::is_interrupted()) return something_failed;
  std::vector<protocol::DeviceRecord> records;
  std::vector<reports::Row> rows;
  for (const supervisor::Target& target : inventory.targets) {
    records.push_back(target.device);
    rows.push_back(describe(target.device));
  }
  print(options.json ? reports::format_json(records) : format_table(rows, wants_colour()));
  for (const supervisor::Search& search : inventory.searches) {
    if (search.breakdown) fmt::print(stderr, "gpuassay: {}: {}\n", search.place, search.breakdown->message);
  }
  if (records.empty()) fmt::print(stderr, "gpuassay: there is no device; `gpuassay doctor` says why\n");
  return records.empty() ? nothing_checked : all_is_well;
}

int doctor(const CheckOptions& options) {
  const double timeout_seconds = options.timeout_seconds.value_or(listing_seconds);
  const supervisor::Inventory inventory(timeout_seconds);
  const bool colour = wants_colour();
  for (const std::string& library : inventory.libraries) {
    print(library + "\n");
  }
  print("OpenCL drivers are registered in " + protocol::clean_text(inventory.vendors) + "\n\n");

  std::vector<supervisor::Suite> suites{{{supervisor::cases_worker()}}};
  list_cases(suites[0], timeout_seconds);
  const auto trials = select_cases(suites, {.filters = {"memory/round_trip/1000", "kernel/in_and_out/1000"}});
  bool faulty = false;
  for (const supervisor::Target& target : inventory.targets) {
    const std::optional<std::string> fault = find_fault(target, trials, timeout_seconds);
    if (supervisor::is_interrupted()) return something_failed;
    reports::Row row = describe(target.device);
    row.push_back(fault ? reports::Cell{"UNUSABLE", Tone::bad} : reports::Cell{"works", Tone::good});
    print(reports::format_table({row}, colour));
    if (fault)
      print(fmt::format("  {}\n  advice: `gpuassay check --device {}` finds whose fault that is\n", *fault,
                        target.device.id));
    faulty = faulty || fault;
  }
  if (inventory.targets.empty()) print(reports::paint("There is no device.\n", Tone::bad, colour));
  const std::string problems = format_problems(inventory);
  if (!problems.empty())
    print("\n" + reports::paint("What may hide a device", Tone::heading, colour) + "\n" + problems);
  for (const supervisor::Search& search : inventory.searches) {
    faulty = faulty || search.breakdown;
  }
  if (faulty) return something_failed;
  return inventory.targets.empty() ? nothing_checked : all_is_well;
}

}  // namespace gpuassay::cli
