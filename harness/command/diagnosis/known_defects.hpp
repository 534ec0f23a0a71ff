#pragma once

// Known defects beside a run's results.

#include <map>

#include "diagnosis/matching.hpp"

namespace gpuassay::diagnosis {

/// It runs workers where a result alone does not show that a failure is the listed one, so one thread at a time may
/// call what is not const.
class KnownDefects {
 public:
  /// `ignored` excuse nothing, but still say which version fixes a failure. `own_cases` are the C++ cases.
  KnownDefects(std::vector<Defect> defects, std::vector<Defect> ignored, std::vector<supervisor::Task> own_cases,
               const supervisor::Settings& settings);

  /// Makes a failure `known` if entries account for all of it, and a listed case's pass `fixed`. If they account for
  /// some of its wrong elements, it is left with the others.
  void apply(supervisor::Outcome& outcome);
  /// The same for a failure that had no device.
  void apply(const Setting& setting, protocol::Result& failure) const;

  /// Whether the case is listed with a symptom other than wrong data.
  bool is_listed_as_breaking(const supervisor::Task& task) const;
  /// What the entries for the task's device and binding say that generated sequences are to leave out.
  std::vector<std::string> find_avoided(const supervisor::Task& task) const;
  /// The entries that a failure resembles, and what sets it apart from each, in words.
  std::vector<std::string> find_near_misses(const supervisor::Outcome& failure);
  /// The version that fixes a failure, such as "pocl 7.1", if an ignored entry names one.
  std::string find_fix(const supervisor::Outcome& failure);
  /// The listed defects that give wrong results on the stacks of these outcomes, unless their cases did not show them.
  std::vector<record::ListedDefect> find_wrong_results(const std::vector<supervisor::Outcome>& outcomes) const;

 private:
  std::string find_doubt(const Defect& defect, const supervisor::Outcome& failure);
  std::string find_doubt_of_program(const Defect& defect, const supervisor::Outcome& failure);
  std::string find_failed_experiment(const Defect& defect, const supervisor::Outcome& failure);
  std::vector<supervisor::Task> witnesses_for(const Defect& defect, const supervisor::Outcome& failure);
  const supervisor::Outcome* find_failing(const Defect& defect, const std::vector<supervisor::Task>& witnesses);

  std::vector<Defect> defects_;
  std::vector<Defect> ignored_;
  std::vector<supervisor::Task> own_cases_;
  std::map<std::string, protocol::CaseInfo> numbered_;  ///< Generated programs that entries name, beyond the tiers'.
  Experiments experiments_;
};

}  // namespace gpuassay::diagnosis
