#pragma once

// Files of known defects. docs/findings.md describes the format.

#include <filesystem>
#include <string>
#include <vector>

#include "diagnosis/version_range.hpp"
#include "supervisor/task.hpp"

namespace gpuassay::diagnosis {

struct Defect {
  std::string driver = {};  ///< Empty text matches anything, here and below.
  std::string binding = {};
  std::string device = {};
  std::string architecture = {};
  VersionRange versions = {};
  std::vector<std::string> cases = {};
  std::string reason = {};
};

/// Reads a file. A mistake is a UsageError that names its line.
std::vector<Defect> read_defects(const std::filesystem::path& file);

/// Makes a listed case's failure `known`, and its pass `fixed`.
void apply_defects(const std::vector<Defect>& defects, const protocol::DeviceRecord& device,
                   const supervisor::Suite& suite, protocol::Result& result);
inline void apply_defects(const std::vector<Defect>& defects, supervisor::Outcome& outcome) {
  apply_defects(defects, outcome.task.target->device, *outcome.task.suite, outcome.result);
}

/// The text of a file with these defects.
std::string format_defects(const std::vector<Defect>& defects);

/// The defects under which a run's failures would be `known`.
std::vector<Defect> defects_of(const record::Run& run);

}  // namespace gpuassay::diagnosis
