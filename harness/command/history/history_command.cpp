// `history add`, `history steps` and `history acknowledge`.

#include <fmt/core.h>

#include <algorithm>

#include "history/commands.hpp"
#include "history/figures.hpp"
#include "history/read_run.hpp"
#include "history/review.hpp"
#include "history/schema.hpp"
#include "history/store.hpp"
#include "support/errors.hpp"
#include "support/terminal.hpp"

namespace gpuassay::history {
namespace {

using support::UsageError;

std::vector<const StoredDevice*> choose_devices(const Archive& archive, const AcknowledgeOptions& options) {
  const std::string part = options.device.value_or("");
  std::vector<const StoredDevice*> by_id;
  std::vector<const StoredDevice*> by_part;
  std::string present;
  for (const StoredDevice& device : archive.devices()) {
    const DeviceRun& latest = device.latest();
    present += fmt::format("\n  {}  {}", device.title(), latest.name);
    if (options.host && device.host != *options.host) continue;
    if (latest.label == part) by_id.push_back(&device);
    if (device.is_called(part)) by_part.push_back(&device);
  }
  if (by_part.empty()) throw UsageError("--device and --host match none of the history's devices:" + present);
  // A whole id names one device of a host, though "cuda:1" is also part of "cuda:10".
  return by_id.empty() ? by_part : by_id;
}

// Gives the number of series that it is about.
std::size_t accept(const Archive& archive, const StoredDevice& device, const Acknowledgement& acknowledgement) {
  const Timeline timeline = archive.timeline(device);
  const std::size_t count = std::count_if(timeline.series.begin(), timeline.series.end(),
                                          [&](const Series& series) { return acknowledgement.is_about(*series.item); });
  if (count > 0) {
    archive.database().change("add_acknowledgement", device.id, acknowledgement.series, acknowledgement.binding,
                              acknowledgement.through, acknowledgement.note);
  }
  return count;
}

}  // namespace

int add(const AddOptions& options) {
  // All are read first, so that a bad file changes nothing.
  std::vector<LoadedRun> runs;
  for (const std::string& report : options.reports) {
    LoadedRun run = read_run(report);
    if (options.host) run.host = support::printable_name(*options.host);
    if (options.night) run.night = *options.night;
    if (options.commit) run.facts["commit"] = support::printable_name(*options.commit);
    for (record::Measurement& measurement : run.measurements) {
      measurement.samples = std::vector<double>();
    }
    runs.push_back(std::move(run));
  }
  Database database = open_history(options.database, IfAbsent::create);
  const std::vector<std::optional<std::int64_t>> ids = add_runs(database, runs);
  for (std::size_t place = 0; place < runs.size(); ++place) {
    const LoadedRun& run = runs[place];
    const auto timed = std::count_if(run.measurements.begin(), run.measurements.end(),
                                     [](const record::Measurement& measurement) { return measurement.seconds > 0; });
    const std::size_t untimed = run.measurements.size() - timed;
    const std::string added =
        fmt::format("added {} and {} of {} at {}{}", support::counted(run.results.size(), "result"),
                    support::counted(timed, "measurement"), run.host, run.started,
                    untimed > 0 ? fmt::format("; left out {} without a valid time", untimed) : "");
    support::print(support::printable_name(run.file) + ": " + (ids[place] ? added : "already in the history") + "\n");
  }
  return support::all_is_well;
}

int list_steps(const StepsOptions& options) {
  Database database = open_history(options.database, IfAbsent::refuse);
  const Archive archive(database);
  const Review review(archive, last_night(archive), options.threshold);
  support::print(format_changes(review, options.all, support::wants_colour()));
  if (review.count(Change::State::open) > 0) return support::something_failed;
  return review.count(Change::State::inconclusive) > 0 ? inconclusive : support::all_is_well;
}

int acknowledge(const AcknowledgeOptions& options) {
  if (!options.device && !options.series) throw UsageError("say what is accepted, with --device, --series or both");
  Database database = open_history(options.database, IfAbsent::refuse);
  Archive archive(database, Transaction::Access::write);
  const std::string series = options.series.value_or("*");
  std::string done;
  for (const StoredDevice* device : choose_devices(archive, options)) {
    if (options.revoke) {
      const int count = database.change("revoke_acknowledgements", device->id, series, options.binding);
      if (count > 0)
        done += fmt::format("{}: revoked {}\n", device->title(), support::counted(count, "acknowledgement"));
      continue;
    }
    const std::string& through = device->latest().run->started;
    const std::size_t count =
        accept(archive, *device, {series, options.binding, through, support::printable_name(options.note)});
    if (count == 0) continue;
    done += fmt::format("{}: accepted the changes of {} series up to {}\n", device->title(), count, through);
  }
  if (done.empty() && options.revoke)
    throw UsageError("nothing was acknowledged with just these --series and --binding");
  if (done.empty()) {
    throw UsageError(fmt::format("--series \"{}\"{} matches nothing; `gpuassay history steps` lists the names", series,
                                 options.binding.empty() ? "" : " with --binding " + options.binding));
  }
  archive.commit();
  support::print(done);
  return support::all_is_well;
}

}  // namespace gpuassay::history
