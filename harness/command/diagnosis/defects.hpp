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
  std::vector<protocol::Symptom> symptoms = {};  ///< With none, any.
  VersionRange compiler = {};
  std::string rule = {};                 ///< What it breaks, for the reader.
  std::vector<std::string> shapes = {};  ///< Of the generated programs that show it too.
};

/// Reads a file. A mistake is a UsageError that names its line.
std::vector<Defect> read_defects(const std::filesystem::path& file);

/// Makes a listed case's failure `known` if it has a listed symptom, and its pass `fixed`.
void apply_defects(const std::vector<Defect>& defects, const protocol::DeviceRecord& device,
                   const supervisor::Suite& suite, protocol::Result& result);

/// Whether the case is listed with a symptom other than wrong data.
bool is_listed_as_breaking(const std::vector<Defect>& defects, const supervisor::Task& task);

/// For a failure, what is listed of its case for other versions or with other symptoms, in words.
std::vector<std::string> find_near_misses(const std::vector<Defect>& defects, const supervisor::Outcome& failure);

/// The listed defects that give wrong results on the stacks of these outcomes, unless all of their cases passed.
std::vector<record::ListedDefect> find_wrong_results(const std::vector<Defect>& defects,
                                                     const std::vector<supervisor::Outcome>& outcomes);

/// The text of a file with these defects, each of which has at most one symptom.
std::string format_defects(const std::vector<Defect>& defects);

/// The defects under which a run's failures would be `known`.
std::vector<Defect> defects_of(const record::Run& run);

}  // namespace gpuassay::diagnosis
