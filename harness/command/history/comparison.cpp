#include "history/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "history/device_identity.hpp"
#include "history/figures.hpp"
#include "history/other_load.hpp"
#include "history/paired.hpp"
#include "history/program_names.hpp"
#include "support/errors.hpp"

namespace gpuassay::history {
namespace {

using protocol::Status;

/// A run's contents, keyed so that what is the same in both runs has the same key.
class Index {
 public:
  /// `device_keys` has a number for each of the run's devices. `shared_names` are those that several programs have.
  Index(const LoadedRun& run, const std::vector<std::size_t>& device_keys, const std::set<std::string>& shared_names)
      : run_(run), shared_names_(shared_names) {
    const auto key_of = [&](const auto& entry) {
      return Subject{device_keys[run.index_of(entry)], binding_of(entry), entry.name};
    };
    for (const record::Result& result : run.results) {
      results[key_of(result)] = &result;
      if (is_success(result.status) && result.peak_bytes > 0 && has_steady_peak(result.name))
        peaks[key_of(result)] = {label(result), result.peak_bytes};
    }
    for (const record::Measurement& measurement : run.measurements) {
      measurements[key_of(measurement)] = &measurement;
      if (measurement.peak_bytes > 0 && measurement.peer.empty())
        peaks[key_of(measurement)] = {label(measurement), measurement.peak_bytes};
    }
  }

  const protocol::DeviceRecord& device(const record::Place& place) const { return run_.devices[run_.index_of(place)]; }
  bool is_own() const { return run_.is_own(); }
  const Facts& facts() const { return run_.facts; }
  /// Whether the result only says that a driver or a binding did not start.
  bool is_stand_in(const record::Place& place) const { return device(place).api.empty(); }
  Label label(const auto& entry) const {
    return {entry.name, is_own() || run_.devices.size() > 1 ? entry.device : "", binding_of(entry)};
  }

  std::map<Subject, const record::Result*> results;
  std::map<Subject, const record::Measurement*> measurements;
  std::map<Subject, std::pair<Label, std::uint64_t>> peaks;

 private:
  // Two builds of one program seldom have one file name, so it counts only where it tells benchmarks apart.
  std::string binding_of(const auto& entry) const {
    return is_own() || shared_names_.contains(entry.name) ? entry.binding : "";
  }

  const LoadedRun& run_;
  const std::set<std::string>& shared_names_;
};

// For each new device its place among the old ones, or a number past them.
std::vector<std::size_t> pair_devices(const LoadedRun& before, const LoadedRun& after, bool across_devices) {
  std::vector<Identity> known = identify(before.devices);
  std::vector<Identity> present = identify(after.devices);
  // Runs of two hosts may be compared, and an address means nothing on another host.
  for (std::vector<Identity>* side : {&known, &present}) {
    for (Identity& identity : *side) {
      if (across_devices) identity.model = known.size() == 1 && present.size() == 1 ? "" : identity.id;
      if (across_devices || before.host != after.host) identity.address.clear();
    }
  }
  std::vector<std::size_t> keys;
  for (const std::optional<std::size_t>& place : match_devices(known, present)) {
    keys.push_back(place.value_or(known.size() + keys.size()));
  }
  return keys;
}

Facts environment_of(const LoadedRun& run, const std::vector<std::size_t>& keys,
                     const std::map<std::size_t, std::string>& ids) {
  Facts facts = run.facts;
  facts["host"] = run.host;
  for (std::size_t place = 0; place < run.devices.size(); ++place) {
    const protocol::DeviceRecord& device = run.devices[place];
    const std::string& id = ids.at(keys[place]);
    std::string& names = facts["device " + id];
    names += (names.empty() ? "" : "; ") + device.name + (device.id == id ? "" : " as " + device.id);
    facts["driver of " + id] = device.driver;
  }
  return facts;
}

void require_one_processor(const LoadedRun& before, const LoadedRun& after) {
  std::vector<std::string> changes;
  std::ranges::transform(contradictions(before.processor, after.processor), std::back_inserter(changes),
                         format_difference);
  if (changes.empty()) return;
  throw support::UsageError(
      fmt::format("{} and {} are of different processors ({}). --across-devices compares them even so", before.file,
                  after.file, fmt::join(changes, "; ")));
}

void compare_hardware(const LoadedRun& before, const LoadedRun& after, Comparison& comparison) {
  comparison.hardware = contradictions(before.processor, after.processor);
  std::ranges::copy(contradictions(before.hardware, after.hardware), std::back_inserter(comparison.hardware));
  // One processor's clock moves a little with its load.
  const auto [slower, faster] = std::minmax(before.clock_mhz, after.clock_mhz);
  if (slower <= 0 || faster <= slower * (comparison.hardware.empty() ? 1.05 : 1)) return;
  const Difference clock{"clock", fmt::format("{:.0f} MHz", before.clock_mhz),
                         fmt::format("{:.0f} MHz", after.clock_mhz)};
  comparison.hardware.push_back(clock);
  comparison.environment.push_back(clock);
}

void compare_cases(const Index& before, const Index& after, Comparison& comparison) {
  for (const auto& [key, result] : after.results) {
    const auto old = before.results.find(key);
    const bool is_absent = old == before.results.end();
    const Status was = is_absent ? Status::not_run : old->second->status;
    CaseChange change{after.label(*result), is_absent ? "absent" : std::string(to_string(was)),
                      std::string(to_string(result->status)), result->message};
    if (is_failure(result->status) && is_failure(was)) {
      comparison.still_failing.push_back(std::move(change));
    } else if (is_failure(result->status) || has_relapsed(was, result->status)) {
      comparison.began_failing.push_back(std::move(change));
    } else if (was == Status::pass && result->status == Status::known) {
      comparison.became_known.push_back(std::move(change));
    } else if (is_success(result->status) && (is_failure(was) || was == Status::known)) {
      comparison.ceased_failing.push_back(std::move(change));
    } else if (is_skip(result->status) && was_checked(was)) {
      comparison.lost += after.is_own() && is_lost(result->status, before.facts(), after.facts()) ? 1 : 0;
      comparison.ceased_running.push_back(std::move(change));
    }
  }
  // Another program's file does not say what was asked for, and leaves out what crashed or failed.
  const bool asked_the_same = !after.is_own() || is_lost(std::nullopt, before.facts(), after.facts());
  const bool expects_all = asked_the_same && !comparison.is_incomplete;
  for (const auto& [key, result] : before.results) {
    if (!expects_all || !was_checked(result->status) || after.results.contains(key) || before.is_stand_in(*result))
      continue;
    ++comparison.lost;
    comparison.ceased_running.push_back({before.label(*result), std::string(to_string(result->status)), "absent", ""});
  }
  for (const auto& [key, peak] : after.peaks) {
    const auto old = before.peaks.find(key);
    if (old == before.peaks.end() || !has_grown(old->second.second, peak.second, comparison.threshold)) continue;
    comparison.grown_peaks.push_back({peak.first, old->second.second, peak.second});
  }
}

void compare_times(const Index& before, const Index& after, const ComparisonSettings& settings,
                   Comparison& comparison) {
  for (const auto& [key, measurement] : after.measurements) {
    const auto old = before.measurements.find(key);
    const Label label = after.label(*measurement);
    if (old == before.measurements.end()) {
      comparison.only_new.push_back(label);
      continue;
    }
    if (old->second->method != measurement->method) {
      comparison.by_other_method.push_back(label);
      continue;
    }
    const double noise = settings.noise.value_or(usual_noise(after.device(*measurement)));
    const Judgement judgement = settings.is_paired ? judge_paired(*old->second, *measurement, settings.threshold)
                                                   : judge(*old->second, *measurement, settings.threshold, noise);
    (measurement->peer.empty() ? comparison.times : comparison.peer_times).push_back({label, judgement});
    const bool was_busy = std::max(other_load(*old->second), other_load(*measurement)) > notable_load;
    if (was_busy && judgement.verdict == SpeedChange::undecided) ++comparison.disturbed;
  }
  for (const auto& [key, measurement] : before.measurements) {
    if (!after.measurements.contains(key)) comparison.only_old.push_back(before.label(*measurement));
  }
  const auto rank = [](const TimeChange& change) {
    const Judgement& judgement = change.judgement;
    const bool has_moved = judgement.verdict == SpeedChange::slower || judgement.verdict == SpeedChange::faster;
    const double ratio = judgement.pairs > 0 ? judgement.ratio.value : judgement.new_seconds / judgement.old_seconds;
    return std::pair(judgement.verdict, has_moved ? std::min(ratio, 1 / ratio) : 1);
  };
  std::stable_sort(comparison.times.begin(), comparison.times.end(),
                   [&](const TimeChange& left, const TimeChange& right) { return rank(left) < rank(right); });
}

[[noreturn]] void refuse_unrelated(const LoadedRun& before, const LoadedRun& after, bool share_a_device) {
  const std::string both = before.file + " and " + after.file;
  if (before.format != after.format) {
    const auto [first, second] = std::minmax(before.format, after.format);
    throw support::UsageError(
        fmt::format("{} are {} and {}; compare two of a kind", both, to_string(first), to_string(second)));
  }
  if (share_a_device) throw support::UsageError(both + " have no case or measurement in common");
  if (before.devices.empty() || after.devices.empty()) {
    throw support::UsageError((before.devices.empty() ? before : after).file + " is of a run that found no device");
  }
  throw support::UsageError(
      fmt::format("{} have no device in common: one has {}, the other {}. --across-devices compares them even so", both,
                  before.devices[0].name, after.devices[0].name));
}

}  // namespace

std::size_t Comparison::count(SpeedChange verdict) const {
  return std::count_if(times.begin(), times.end(),
                       [&](const TimeChange& change) { return change.judgement.verdict == verdict; });
}

std::map<Doubt, std::size_t> Comparison::doubts() const {
  std::map<Doubt, std::size_t> counts;
  for (const TimeChange& change : times) {
    if (change.judgement.doubt != Doubt::none) ++counts[change.judgement.doubt];
  }
  return counts;
}

Conclusion Comparison::conclusion() const {
  if (count(SpeedChange::slower) > 0 || !began_failing.empty() || lost > 0 || !grown_peaks.empty())
    return Conclusion::regression;
  if (is_incomplete) return Conclusion::incomplete;
  return doubts().empty() ? Conclusion::no_regression : Conclusion::inconclusive;
}

Comparison compare_runs(const LoadedRun& before, const LoadedRun& after, const ComparisonSettings& settings) {
  if (!settings.across_devices) require_one_processor(before, after);
  std::vector<std::size_t> old_keys;
  std::map<std::size_t, std::string> ids;
  for (const protocol::DeviceRecord& device : before.devices) {
    ids[old_keys.size()] = device.id;
    old_keys.push_back(old_keys.size());
  }
  const std::vector<std::size_t> new_keys = pair_devices(before, after, settings.across_devices);
  bool share_a_device = false;
  for (std::size_t place = 0; place < new_keys.size(); ++place) {
    share_a_device |= !ids.emplace(new_keys[place], after.devices[place].id).second;
  }
  const std::set<std::string> shared_names = names_in_several_programs(before, after);
  const Index old_index(before, old_keys, shared_names);
  const Index new_index(after, new_keys, shared_names);
  Comparison comparison{
      .threshold = settings.threshold,
      .environment = differences(environment_of(before, old_keys, ids), environment_of(after, new_keys, ids)),
      .is_incomplete = !after.complete};
  compare_hardware(before, after, comparison);
  compare_cases(old_index, new_index, comparison);
  compare_times(old_index, new_index, settings, comparison);
  const bool share_a_case = std::any_of(new_index.results.begin(), new_index.results.end(),
                                        [&](const auto& entry) { return old_index.results.contains(entry.first); });
  const bool lost_all = after.is_own() && comparison.lost > 0 && (share_a_device || after.devices.empty());
  if (!share_a_case && comparison.times.empty() && comparison.peer_times.empty() && !lost_all && !settings.is_paired)
    refuse_unrelated(before, after, share_a_device);
  return comparison;
}

}  // namespace gpuassay::history
