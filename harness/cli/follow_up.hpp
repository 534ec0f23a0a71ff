#pragma once

// What a user can do with a finding.

#include <string>

#include "cli/commands.hpp"
#include "reports/report.hpp"

namespace gpuassay::cli {

/// A shell command that repeats a failure: its case, device, seed and settings, and the variables that choose
/// its driver.
std::string rerun_command(const CheckOptions& options, const supervisor::Settings& settings,
                          const supervisor::Outcome& failure);

/// A shell command that only asks a suite for its cases.
std::string listing_command(const CheckOptions& options, const supervisor::Suite& suite);

/// The text of a known-defects file under which the report's failures would be `known`.
std::string expectations_for(const reports::Report& report);

}  // namespace gpuassay::cli
