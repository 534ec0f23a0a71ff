#pragma once

// What a run starts from, given its options.

#include "check/suites.hpp"
#include "diagnosis/known_defects.hpp"

namespace gpuassay::check {

supervisor::Settings choose_settings(const CheckOptions& options);

/// The record of a run that has no results yet.
record::Run start_record(const CheckOptions& options, const supervisor::Settings& settings);

/// How long a driver has to list its devices.
double device_listing_seconds(const CheckOptions& options);

/// The defects in the files of --expect.
std::vector<diagnosis::Defect> read_expected(const CheckOptions& options);

/// Those and the ones that come with gpuassay. The suites must outlive them.
diagnosis::KnownDefects with_shipped(std::vector<diagnosis::Defect> defects, const CheckOptions& options,
                                     const Suites& suites, const supervisor::Settings& settings);

}  // namespace gpuassay::check
