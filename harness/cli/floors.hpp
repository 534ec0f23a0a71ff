#pragma once

// The only way in which throughput decides an exit status.

#include "cli/commands.hpp"
#include "diagnosis/defects.hpp"
#include "reports/report.hpp"

namespace gpuassay::cli {

/// Reads GLOB=FRACTION, or throws a UsageError.
Floor parse_floor(const std::string& text);

/// A UsageError for a floor that none of these cases measures, since it could never fail.
void require_measured(const std::vector<Floor>& floors, const std::vector<supervisor::Task>& cases);

/// Fails each benchmark that is under a floor, with one finding for each floor. Peers and simulators are exempt.
void apply_floors(const CheckOptions& options, const std::vector<diagnosis::Defect>& defects, reports::Report& report);

}  // namespace gpuassay::cli
