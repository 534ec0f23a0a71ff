#pragma once

#include "diagnosis/findings.hpp"
#include "diagnosis/signs.hpp"

namespace gpuassay::diagnosis {

/// Whether a raw driver case says that another case rests on what it checks.
bool rests_on(const supervisor::Outcome& other, const supervisor::Outcome& raw);

/// Blames a finding that no failed raw driver case accounts for, from how its cases fared elsewhere among
/// `all`. Sets its blame, evidence and advice.
void weigh(Finding& finding, const Outcomes& all);

/// What to do about a fault of this device's driver.
std::string driver_advice(const protocol::DeviceRecord& device);

}  // namespace gpuassay::diagnosis
