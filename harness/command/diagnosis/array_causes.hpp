#pragma once

// Which failures of a binding's own work look as if they have one cause. Each gives equal words for those that do.

#include "diagnosis/similarity.hpp"

namespace gpuassay::diagnosis {

/// The layout of its operands, if that spoils many operations that are right in C order. Otherwise the operation, and
/// for which operands or in what way it is wrong.
std::string find_operators_cause(const supervisor::Outcome& failure, const Outcomes& all);

/// The least shape that another failure has and this one includes. A program that was not reduced includes any.
std::string find_programs_cause(const supervisor::Outcome& failure, const Outcomes& all);

}  // namespace gpuassay::diagnosis
