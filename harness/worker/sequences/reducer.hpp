#pragma once

#include <functional>

#include "sequences/moves.hpp"

namespace gpuassay::sequences {

/// Makes `sequence` shorter and plainer in place, for as long as `still_fails` accepts some change. `settle` gives what
/// the model makes of a list of moves.
void reduce(Sequence& sequence, const std::function<Sequence(const Sequence&)>& settle,
            const std::function<bool(const Sequence&)>& still_fails);

}  // namespace gpuassay::sequences
