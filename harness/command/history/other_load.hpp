#pragma once

// How much of a rise in time the load from other programs can explain. A load is their share of the cores.

#include <span>

#include "history/steps.hpp"

namespace gpuassay::history {

/// From this load on, it is worth a word.
inline constexpr double notable_load = 0.1;

/// From this load on, it can add a third to a time, which hides most slowdowns.
inline constexpr double spoiling_load = 0.25;

/// However busy the machine was, it excuses no more than a factor of 20.
inline constexpr double highest_load = 0.95;

/// The factor by which work that had only a part of the cores may have taken longer.
double slowdown_by(double load);

/// Whether a rise in a series of times could be the doing of a load that came with it. The series starts where the
/// level before the rise does, and has a load for each time.
bool is_explained_by_load(std::span<const double> times, std::span<const double> loads, const Step& rise,
                          double threshold);

}  // namespace gpuassay::history
