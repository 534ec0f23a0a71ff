#pragma once

// Which benchmark program of one side of a comparison is which of the other. A program stands where a binding would.

#include <set>
#include <string>

#include "history/loaded_run.hpp"

namespace gpuassay::history {

/// Makes the whole path of the run's program, if it names one, the binding of its entries.
void name_program_by_path(LoadedRun& run);

/// Cuts such paths to the file's name, with as many of its folders as keep each side's programs apart. A UsageError
/// if programs of one name cannot then be paired.
void shorten_program_names(LoadedRun& before, LoadedRun& after);

/// The names of the benchmarks that more than one program of a side has.
std::set<std::string> names_in_several_programs(const LoadedRun& before, const LoadedRun& after);

}  // namespace gpuassay::history
