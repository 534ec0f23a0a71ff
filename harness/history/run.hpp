#pragma once

// A finished run as compare and the history see it, whichever program wrote it.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/records.hpp"

namespace gpuassay::history {

/// What a run was made with, by name: "commit", "gpuassay", "NVRTC", and so on.
using Facts = std::map<std::string, std::string>;

/// The API of the device under which Google Benchmark's output is kept. Histories store it, so it must never change.
inline constexpr const char* google_benchmark_api = "host";

struct Device {
  std::string id = {};
  std::string name = {};
  std::string api = {};  ///< Empty for what only stands in for the devices of a driver that could not be listed.
  std::string driver_name = {};
  std::string driver = {};  ///< With its version.
  std::string hardware = {};
  std::string kind = {};

  bool is_gpu() const { return kind == "gpu" || api == "cuda"; }
};

/// What a result or a measurement is of.
struct Subject {
  std::size_t device = 0;  ///< A place in the run's devices.
  std::string binding = {};
  std::string name = {};

  auto operator<=>(const Subject&) const = default;
};

struct Result {
  Subject subject = {};
  protocol::Status status = protocol::Status::not_run;
  std::string message = {};
  std::uint64_t peak_bytes = 0;  ///< 0 if it is not known.
};

struct Measurement {
  Subject subject = {};
  double seconds = 0;  ///< The median, or 0 if there is no time to trust.
  double seconds_low = 0;
  double seconds_high = 0;  ///< With `seconds_low`, the median's 95% interval. Both are 0 if it is not known.
  std::vector<double> samples = {};
  double bytes_per_second = 0;
  double fraction_of_copy = 0;
  std::uint64_t peak_bytes = 0;
  double other_load = 0;      ///< The share of the cores that other work had meanwhile, where that bears on the time.
  std::size_t processes = 1;  ///< Of how many runs this is the fastest.
};

/// From this share of `other_load` on, it is worth a word.
inline constexpr double notable_load = 0.1;

struct Finding {
  std::string cause = {};
  std::string blame = {};
  std::string advice = {};
  std::string rerun = {};
  std::vector<std::string> evidence = {};
  std::vector<std::string> cases = {};
  std::vector<std::string> devices = {};
};

struct Run {
  enum class Format : std::uint8_t { gpuassay, google_benchmark };

  Format format = Format::gpuassay;
  std::string file = {};
  std::string digest = {};  ///< Equal for two files of one run, however they were saved.
  std::string host = {};
  std::string started = {};  ///< In UTC: "2026-03-01T02:00:00Z".
  double seconds = 0;        ///< How long it took, if it says.
  std::string night = {};    ///< The date under which it is shown.
  std::string seed = {};
  std::string shard = {};
  bool complete = true;
  std::string missing = {};  ///< If set, this is the record of work that did not come back, and says why.
  Facts facts = {};
  std::vector<Device> devices = {};
  std::vector<Result> results = {};
  std::vector<Measurement> measurements = {};
  std::vector<Finding> findings = {};
};

/// Any text, such as a key, as one line that is safe to print.
std::string printable_name(const std::string& text);

/// The digest of a run's contents. Histories store it, so what goes into it must never change.
std::string digest_of(const Run& run);

/// A fact that two runs disagree on. A side that lacks it is empty.
struct Difference {
  std::string what;
  std::string before;
  std::string after;
};

std::vector<Difference> differences(const Facts& before, const Facts& after);

/// The status that `to_string` spells so, if there is one.
std::optional<protocol::Status> status_named(std::string_view word);

/// Whether a case's peak says something about the code. Headroom cases take whatever memory is free.
inline bool has_steady_peak(const std::string& name) {
  return !name.starts_with("headroom/");
}

}  // namespace gpuassay::history
