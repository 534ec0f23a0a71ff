#pragma once

// Timing a benchmark in several processes, at different times.

#include "supervisor/runner.hpp"

namespace gpuassay::supervisor {

/// One measurement from those of several rounds, each with an equal share of its samples. Its interval spans theirs.
protocol::Measurement pool(const std::vector<protocol::Measurement>& rounds);

/// Runs each task that gave a time again, until it has had the settings' rounds, and pools its measurements. A
/// later round's failure becomes the task's outcome. `listener` hears of each new outcome, as in `run_tasks`.
void run_further_rounds(FirstPass& pass, const Settings& settings, std::size_t jobs,
                        const std::function<void(Outcome&)>& listener);

}  // namespace gpuassay::supervisor
