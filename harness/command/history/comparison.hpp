#pragma once

// Two runs side by side.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "history/judgement.hpp"

namespace gpuassay::history {

struct ComparisonSettings {
  double threshold = default_threshold;
  std::optional<double> noise = {};  ///< With none, what is usual for each device.
  bool across_devices = false;       ///< Pairs devices of the same id, even if they are other hardware.
  bool is_paired = false;            ///< The runs were timed side by side, and the later one has the ratios.
};

/// What a line of a comparison is about.
struct Label {
  std::string name;
  std::string device;
  std::string binding;

  bool operator==(const Label&) const = default;
};

struct TimeChange {
  Label label;
  Judgement judgement;
};

struct CaseChange {
  Label label;
  std::string before;  ///< A status, or "absent".
  std::string after;
  std::string message;
};

struct PeakChange {
  Label label;
  std::uint64_t before;
  std::uint64_t after;
};

/// Of these, the first that applies stands.
enum class Conclusion : std::uint8_t { regression, incomplete, inconclusive, no_regression };

struct Comparison {
  double threshold = 0;
  std::vector<Difference> environment = {};
  std::vector<TimeChange> times = {};       ///< The worst first.
  std::vector<TimeChange> peer_times = {};  ///< Of other libraries, which are no regression.
  std::vector<Difference> hardware = {};    ///< Those of the environment that are the machine's.
  std::vector<CaseChange> began_failing = {};
  std::vector<CaseChange> became_known = {};  ///< They passed, and show a listed defect. That may be chance.
  std::vector<CaseChange> ceased_failing = {};
  std::vector<CaseChange> ceased_running = {};
  std::size_t lost = 0;  ///< How many of those the new run should have checked.
  std::vector<PeakChange> grown_peaks = {};
  std::vector<Label> only_old = {};  ///< Measurements that the other run lacks.
  std::vector<Label> only_new = {};
  std::vector<Label> by_other_method = {};  ///< Those whose times cannot be compared.
  std::vector<CaseChange> still_failing = {};
  std::size_t disturbed = 0;   ///< How many undecided times were taken while other work loaded the machine.
  bool is_incomplete = false;  ///< The new run ended early.

  std::size_t count(SpeedChange verdict) const;
  /// How many times cannot be judged, for each reason.
  std::map<Doubt, std::size_t> doubts() const;
  Conclusion conclusion() const;
};

/// A UsageError if runs that are not paired have nothing in common, or are of different hardware.
Comparison compare_runs(const LoadedRun& before, const LoadedRun& after, const ComparisonSettings& settings);

std::string format_text(const Comparison& comparison, bool colour);
/// For a comment on a pull request.
std::string format_markdown(const Comparison& comparison);

}  // namespace gpuassay::history
