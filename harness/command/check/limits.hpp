#pragma once

#include "supervisor/task.hpp"

namespace gpuassay::check {

/// Measures the limits that transfers and users' benchmarks could meet, with those of `controls` that are in `health`,
/// and notes in each of their measurements which limit binds it. A limit is raised to what the same work has reached.
void rate_by_limits(record::Run& run, const std::vector<supervisor::Task>& controls,
                    const std::vector<const supervisor::Target*>& targets, const supervisor::Settings& settings,
                    std::size_t jobs);

}  // namespace gpuassay::check
