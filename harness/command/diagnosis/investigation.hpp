#pragma once

#include <functional>

#include "diagnosis/floors.hpp"
#include "diagnosis/known_defects.hpp"
#include "supervisor/runner.hpp"

namespace gpuassay::diagnosis {

/// Takes a run from its first results to its findings, running more cases where that tells something.
struct Investigation {
  supervisor::Settings settings;
  std::size_t jobs;
  KnownDefects& defects;
  const std::vector<Floor>& floors;
  /// The C++ cases. The raw ones, and the twins of other bindings' failures, are run as evidence where they were
  /// not planned.
  std::vector<supervisor::Task> own_cases;
  /// The command that repeats a failure under these settings.
  std::function<std::string(const supervisor::Settings&, const supervisor::Outcome&)> rerun_command;

  /// Settles each outcome's status. Then adds the outcomes and their findings to a record that has none yet.
  void conduct(supervisor::FirstPass& pass, record::Run& run) const;
  /// After that, adds a finding for each listed defect that passed.
  void fail_fixed(const std::vector<supervisor::Outcome>& outcomes, record::Run& run) const;
};

}  // namespace gpuassay::diagnosis
