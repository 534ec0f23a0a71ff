#pragma once

#include "replay/simulation.hpp"

namespace gpuassay::replay {

/// A promise to the optimiser that a launch breaks: `restrict` on memory that it is given twice, or that a buffer has
/// one type. It is read from the source, so it only explains a result that optimising is known to change.
std::optional<Fault> find_aliasing(const Subject& subject);

}  // namespace gpuassay::replay
