#pragma once

#include <functional>
#include <map>
#include <tuple>

#include "reports/report.hpp"
#include "supervisor/task.hpp"

namespace gpuassay::check {

/// Keeps a folder's reports up with a run that has not ended, so that one which is killed leaves its failures.
class Journal {
 public:
  using RerunCommand = std::function<std::string(const supervisor::Outcome&)>;

  /// Writes `run`, with each task as `not-run`.
  Journal(reports::ReportFolder& folder, record::Run run, const std::vector<supervisor::Task>& tasks,
          RerunCommand rerun_command);

  /// Adds a line to results.jsonl. The reports have a failure before that file does, unless failures come in a flood.
  void add(const supervisor::Outcome& outcome);
  /// Puts an outcome in the place of its case's earlier one, for the next reports.
  void replace(const supervisor::Outcome& outcome);
  /// Writes the reports.
  void flush();

 private:
  using Key = std::tuple<const supervisor::Target*, const supervisor::Suite*, std::string>;

  bool is_due() const;

  reports::ReportFolder& folder_;
  record::Run run_;
  RerunCommand rerun_command_;
  std::map<Key, std::size_t> places_;          ///< In the run's results.
  std::map<std::size_t, std::string> reruns_;  ///< Of the failures among those.
  bool has_unwritten_failure_ = false;
  support::Clock::time_point start_ = support::Clock::now();
  support::Clock::time_point written_ = start_;
  double seconds_writing_ = 0;
};

}  // namespace gpuassay::check
