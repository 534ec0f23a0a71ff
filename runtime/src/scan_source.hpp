#pragma once

// The text of a scan's operator, and the program around it.

#include <string>

#include "scan_plan.hpp"

namespace gpuassay::detail {

/// An ArgumentError if the identity is a number that an integer type cannot hold.
void require_fitting_identity(const Operator& op, const Dtype& dtype);

/// An operator on structs that have `lanes` numbers of a type as the array `lane`, which combines each by itself.
Operator in_lanes(const Operator& op, const Dtype& dtype, std::size_t lanes);

/// The program for a plan. It does not depend on the plan's span.
std::string write_scan_source(const DeviceInfo& device, const ScanTypes& types, const ScanPlan& plan,
                              const Operator& op);

}  // namespace gpuassay::detail
