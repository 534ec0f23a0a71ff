#pragma once

// A night's work on a Slurm cluster. Jobs only write reports, to a folder that the nodes share with this machine.

#include "nightly/job.hpp"

namespace gpuassay::nightly {

/// Submits the jobs and waits for them. None is left in the queue, however this process ends. They are
/// cancelled by `name`, which no other night may have.
std::vector<Job> run_on_slurm(const std::vector<Stage>& stages, const std::filesystem::path& folder,
                              const std::string& name, const NightlyOptions& options);

}  // namespace gpuassay::nightly
