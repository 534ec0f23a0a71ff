#pragma once

#include <functional>

#include "diagnosis/defects.hpp"
#include "diagnosis/findings.hpp"
#include "supervisor/runner.hpp"

namespace gpuassay::diagnosis {

/// Takes a run from its first results to its findings, running more cases where that tells something.
struct Investigation {
  supervisor::Settings settings;
  std::size_t jobs;
  const std::vector<Defect>& defects;
  /// The C++ cases. The raw ones, and the twins of other bindings' failures, are run as evidence where they were
  /// not planned.
  std::vector<supervisor::Task> own_cases;
  /// The command that repeats a failure under these settings.
  std::function<std::string(const supervisor::Settings&, const supervisor::Outcome&)> rerun_command;

  /// Settles each outcome's status. The findings point into `pass.outcomes`.
  std::vector<Finding> conduct(supervisor::FirstPass& pass) const;
};

}  // namespace gpuassay::diagnosis
