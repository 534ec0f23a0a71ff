#pragma once

// Numbers for people to read.

#include <fmt/core.h>

#include <cstddef>
#include <string>

#include "history/loaded_run.hpp"
#include "history/statistics.hpp"
#include "support/text.hpp"

namespace gpuassay::history {

inline std::string format_seconds(double seconds) {
  if (seconds <= 0) return "no time";
  if (seconds < 1e-6) return fmt::format("{:.4g} ns", seconds * 1e9);
  if (seconds < 1e-3) return fmt::format("{:.4g} us", seconds * 1e6);
  if (seconds < 1) return fmt::format("{:.4g} ms", seconds * 1e3);
  return fmt::format("{:.4g} s", seconds);
}

/// "+12.5%", or nothing if there is no ratio.
inline std::string format_change(double before, double after) {
  return before > 0 && after > 0 ? fmt::format("{:+.1f}%", 100 * (after / before - 1)) : "";
}

/// The interval of a ratio.
inline std::string format_bounds(const Interval& ratio) {
  return ratio.low > 0 ? fmt::format("{:.3f} to {:.3f}", ratio.low, ratio.high) : "too few pairs";
}

inline std::string or_none(const std::string& fact) {
  return fact.empty() ? "none" : fact;
}

inline std::string format_difference(const Difference& difference) {
  return fmt::format("{}: {} -> {}", difference.what, or_none(difference.before), or_none(difference.after));
}

}  // namespace gpuassay::history
