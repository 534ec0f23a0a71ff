#pragma once

// What goes wrong before any case can run. Each is one result, and one finding unless it is a listed defect.

#include "diagnosis/known_defects.hpp"
#include "supervisor/plan.hpp"

namespace gpuassay::diagnosis {

/// For a driver that crashed or hung while it was asked for its devices.
void add_failed_listing(record::Run& run, const supervisor::Search& search, const KnownDefects& defects,
                        const std::string& rerun);

void add_failed_import(record::Run& run, const supervisor::FailedImport& failed, const KnownDefects& defects,
                       const std::string& rerun);

/// Adds an `unsupported` result for each binding of these cases that takes none of the run's devices.
void add_idle_bindings(record::Run& run, const std::vector<supervisor::Task>& cases);

}  // namespace gpuassay::diagnosis
