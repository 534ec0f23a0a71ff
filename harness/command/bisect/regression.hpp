#pragma once

// What is worse in a bad build than in a good one, and how much of that a third build shows.

#include "pairing/side_by_side.hpp"

namespace gpuassay::bisect {

struct Regression {
  enum class Kind : std::uint8_t { failure, peak, time };

  Kind kind = Kind::failure;
  history::Label label = {};
  std::string case_name = {};                            ///< Of the case that shows it.
  std::string text = {};                                 ///< Such as "scan/sum on cuda:0 takes 1.31 times as long".
  double size = 1;                                       ///< The logarithm of the ratio of the times or the peaks.
  double good_peak = 0;                                  ///< In bytes.
  protocol::Status bad_status = protocol::Status::fail;  ///< A listed defect that is back is `known`.
  bool was_checked = true;                               ///< In the good build.
};

struct Difference {
  history::Comparison comparison;
  std::vector<Regression> regressions;  ///< Failures, then peaks, then times, and of those the worst first.
  bool has_run = false;                 ///< Some case could.
};

/// How much of a regression a build shows.
struct Level {
  std::optional<double> share = {};  ///< 0 as the good build, and 1 as the bad. None if that cannot be told.
  std::string text = {};
  bool is_sure = true;  ///< Otherwise the time limit came first.
};

/// Runs the chosen cases of builds.
class Examiner {
 public:
  Examiner(const check::CheckOptions& options, const pairing::Limits& limits) : options_(options), limits_(limits) {}

  Difference compare(const pairing::Build& good, const pairing::Build& bad) const;
  /// The same for only the cases that have shown these.
  Difference compare(const pairing::Build& good, const pairing::Build& bad, const std::vector<Regression>& only) const;
  /// Times are compared with those of `base`, until it is clear on which side of `border` the share lies.
  Level level_of(const pairing::Build& build, const pairing::Build& base, const Regression& regression,
                 double border) const;

 private:
  pairing::Both<record::Run> run_only(pairing::Build before, pairing::Build after,
                                      const std::vector<Regression>& regressions, double threshold) const;

  const check::CheckOptions& options_;
  pairing::Limits limits_;
};

}  // namespace gpuassay::bisect
