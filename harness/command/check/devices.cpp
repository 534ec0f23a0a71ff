// The commands `devices` and `doctor`.

#include <fmt/core.h>

#include "check/commands.hpp"
#include "check/toolkits.hpp"
#include "diagnosis/doctor.hpp"
#include "gpuassay/byte_size.hpp"
#include "supervisor/attempt.hpp"
#include "support/installation.hpp"
#include "support/interruption.hpp"
#include "support/table.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace gpuassay::check {
namespace {

using support::print;
using support::Tone;

support::Row describe(const protocol::DeviceRecord& device) {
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
  if (support::is_interrupted()) return support::something_failed;
  std::vector<protocol::DeviceRecord> records;
  std::vector<support::Row> rows;
  for (const supervisor::Target& target : inventory.targets) {
    records.push_back(target.device);
    rows.push_back(describe(target.device));
  }
  print(options.json ? record::format_json(records) : format_table(rows, support::wants_colour()));
  for (const supervisor::Search& search : inventory.searches) {
    if (search.failure) fmt::print(stderr, "gpuassay: {}: {}\n", search.place, search.failure->message);
  }
  if (records.empty()) fmt::print(stderr, "gpuassay: there is no device; `gpuassay doctor` says why\n");
  return records.empty() ? support::nothing_checked : support::all_is_well;
}

int doctor(const CheckOptions& options) {
  const double timeout_seconds = options.timeout_seconds.value_or(listing_seconds);
  const supervisor::Inventory inventory(timeout_seconds);
  const bool colour = support::wants_colour();
  for (const std::string& library : inventory.libraries) {
    print(library + "\n");
  }
  print("OpenCL drivers are registered in " + support::clean_text(inventory.vendors) + "\n\n");

  std::vector<supervisor::Suite> suites{{{support::cases_worker()}}};
  list_cases(suites[0], timeout_seconds);
  const auto trials = select_cases(suites, {.filters = {"memory/round_trip/1000", "kernel/in_and_out/1000"}});
  bool faulty = false;
  for (const supervisor::Target& target : inventory.targets) {
    const std::optional<std::string> fault = find_fault(target, trials, timeout_seconds);
    if (support::is_interrupted()) return support::something_failed;
    support::Row row = describe(target.device);
    row.push_back(fault ? support::Cell{"UNUSABLE", Tone::bad} : support::Cell{"works", Tone::good});
    print(support::format_table({row}, colour));
    if (fault)
      print(fmt::format("  {}\n  advice: `gpuassay check --device {}` finds whose fault that is\n", *fault,
                        target.device.id));
    faulty = faulty || fault;
  }
  if (inventory.targets.empty()) print(support::paint("There is no device.\n", Tone::bad, colour));
  print(format_toolkits(options, inventory));
  const std::string problems = diagnosis::format_problems(inventory);
  if (!problems.empty())
    print("\n" + support::paint("What may hide a device", Tone::heading, colour) + "\n" + problems);
  for (const supervisor::Search& search : inventory.searches) {
    faulty = faulty || search.failure;
  }
  if (faulty) return support::something_failed;
  return inventory.targets.empty() ? support::nothing_checked : support::all_is_well;
}

}  // namespace gpuassay::check
