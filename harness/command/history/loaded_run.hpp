#pragma once

// A finished run as compare and the history see it, whichever program wrote it.

#include "record/run.hpp"

namespace gpuassay::history {

/// What a run was made with, by name: "commit", "gpuassay", "NVRTC", and so on.
using Facts = std::map<std::string, std::string>;

/// Facts that say whether a run can be expected to check what another did. Histories store their names.
inline constexpr const char* selection_fact = "selection";
inline constexpr const char* budget_fact = "memory budget";
inline constexpr const char* size_fact = "size";
/// A run has this fact if other programs loaded the machine during most of its timings.
inline constexpr const char* other_work_fact = "other work";

/// Whether it is lost coverage that a case, which an earlier run checked, has this status in a later one. No status
/// means that the later run, which is complete, lacks the case.
bool is_lost(std::optional<protocol::Status> status, const Facts& earlier, const Facts& later);

/// Whether a listed defect that was gone is back. A case that shows one only by chance goes between `pass` and `known`.
inline bool has_relapsed(protocol::Status earlier, protocol::Status later) {
  return earlier == protocol::Status::fixed && later == protocol::Status::known;
}

/// The API of the device under which other programs' benchmarks are kept. Histories store it, so it must never change.
inline constexpr const char* imported_api = "host";

/// The record of a run, with what comparing and storing it need. Its devices include a stand-in, with no API, for
/// each driver that could not be listed. No two results, and no two measurements, have one place and name. A
/// measurement's `seconds` is 0 if there is no time to trust, as is its interval if that is not known.
struct LoadedRun : record::Run {
  enum class Format : std::uint8_t { gpuassay, google_benchmark, nvbench, pytest_benchmark };

  Format format = Format::gpuassay;
  std::string file = {};
  std::string digest = {};   ///< Equal for two files of one run, however they were saved.
  std::string night = {};    ///< The date under which it is shown.
  std::string missing = {};  ///< If set, this is the record of work that did not come back, and says why.
  Facts facts = {};

  // What another program's file says of where it comes from.
  std::string program = {};  ///< The path by which it was started.
  Facts processor = {};      ///< What tells one model from another, such as its name.
  Facts hardware = {};       ///< The rest of the machine, such as the number of cores.
  double clock_mhz = 0;      ///< The processor's. It is no fact, since it varies a little from run to run.

  bool is_own() const { return format == Format::gpuassay; }
  /// Where an entry's device is among the run's.
  std::size_t index_of(const record::Place& place) const;
};

/// Such as "a gpuassay report".
std::string_view to_string(LoadedRun::Format format);

/// What a result or a measurement is of: a device, by some number for it, a binding and a name.
using Subject = std::tuple<std::size_t, std::string, std::string>;

bool is_gpu(const protocol::DeviceRecord& device);

/// One of a measurement's conditions. "processes" is of how many runs this is the fastest.
inline double condition(const record::Measurement& measurement, const std::string& name, double otherwise = 0) {
  return measurement.conditions.contains(name) ? measurement.conditions.at(name) : otherwise;
}

/// The share of the cores that other work had, where that bears on the time.
inline double other_load(const record::Measurement& measurement) {
  return condition(measurement, "other_load");
}

/// The digest of a run's contents. Histories store it, so what goes into it must never change.
std::string digest_of(const LoadedRun& run);

/// A fact that two runs disagree on. A side that lacks it is empty.
struct Difference {
  std::string what;
  std::string before;
  std::string after;
};

std::vector<Difference> differences(const Facts& before, const Facts& after);
/// Only those of facts that both sides state.
std::vector<Difference> contradictions(const Facts& before, const Facts& after);

/// Whether a case's peak says something about the code. Headroom cases take whatever memory is free.
inline bool has_steady_peak(const std::string& name) {
  return !name.starts_with("headroom/");
}

}  // namespace gpuassay::history
