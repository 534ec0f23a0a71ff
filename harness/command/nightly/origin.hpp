#pragma once

// Where the code under test comes from.

#include "history/loaded_run.hpp"
#include "nightly/nightly.hpp"

namespace gpuassay::nightly {

/// Gives the options the commit of the checkout that this process is in, unless the user has named one. Gives the
/// facts that reports lack, and that lead from a later step back to its commit.
history::Facts find_origin(NightlyOptions& options);

}  // namespace gpuassay::nightly
