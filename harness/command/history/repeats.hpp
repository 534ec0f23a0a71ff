#pragma once

#include <string>

#include "history/loaded_run.hpp"

namespace gpuassay::history {

/// Reads what `read_run` does, or a folder of repeats of one run: JSON files, or folders with a report.json each.
/// Of those it keeps each measurement's fastest, each peak's lowest, and any failure. The entries of another
/// program have its whole path as their binding.
LoadedRun read_repeats(const std::string& path);

}  // namespace gpuassay::history
