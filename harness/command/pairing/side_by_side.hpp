#pragma once

// Two builds' cases, run in rounds until their times are decided.

#include <filesystem>

#include "check/suites.hpp"
#include "history/comparison.hpp"
#include "pairing/round.hpp"

namespace gpuassay::pairing {

struct Build {
  std::filesystem::path folder = {};  ///< Where its workers start, if not here.
  check::Suites suites = {};
};

/// Lists the cases of the suites that the options name, from a folder. Throws if a binding does not import there.
Build load_build(const check::CheckOptions& options, const std::filesystem::path& folder = {});

/// A launch is named by its file, so two such builds are compared whatever their files' names are.
bool are_two_launch_files(const Build& before, const Build& after);

struct Limits {
  double threshold = history::default_threshold;
  /// No round but the first starts later. With none, a minute, or ten rounds if those take longer.
  std::optional<double> seconds = {};
};

/// Runs the cases that the options select, and gives the record of each build. Either build may be empty.
Both<record::Run> run_side_by_side(const Build& before, const Build& after, const check::CheckOptions& options,
                                   const Limits& limits);

/// Compares two such records as `compare` would, but their times by the ratios of the pairs.
history::Comparison compare_sides(const Both<record::Run>& runs, double threshold);

}  // namespace gpuassay::pairing
