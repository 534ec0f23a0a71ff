#pragma once

// Where workers run, and where their drivers and bindings keep caches.

#include "supervisor/task.hpp"

namespace gpuassay::supervisor {

/// For a user who has no cache folder that can be written, adds the changes that give a worker one for this run.
Environment with_cache(Environment changes);

/// Adds the changes that start one of gpuassay's own programs in a scratch folder, where its driver may leave what it
/// likes. Variables that hold relative paths get absolute ones.
Environment in_scratch_folder(const Environment& changes);

/// The same for a suite that comes with gpuassay. A user's code may open any relative path, so it stays where it is,
/// and the files that drivers are known to leave there are removed when this process ends.
Environment surroundings_of(const Suite& suite, const Environment& changes);

}  // namespace gpuassay::supervisor
