#pragma once

// The commands that show a finding again.

#include <string>

#include "check/commands.hpp"

namespace gpuassay::check {

/// A shell command that repeats a failure: its case, device, seed and settings, and the variables that choose
/// its driver.
std::string rerun_command(const CheckOptions& options, const supervisor::Settings& settings,
                          const supervisor::Outcome& failure);

/// A shell command that only asks each driver for its devices.
std::string doctor_command(const CheckOptions& options);

/// A shell command that only asks a suite for its cases.
std::string listing_command(const CheckOptions& options, const supervisor::Suite& suite);

}  // namespace gpuassay::check
