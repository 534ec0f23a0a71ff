#pragma once

#include "generator/tree.hpp"
#include "launches/target.hpp"

namespace gpuassay::generator {

/// The program with this number, whose behaviour is defined. It is the same on every machine for a target that offers
/// and avoids the same.
Program generate(std::uint64_t number, const launches::Target& target);

/// Changes what is undefined in a program, or takes it out. Says whether that left a defined one.
bool repair(Program& program);

}  // namespace gpuassay::generator
