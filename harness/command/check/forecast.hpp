#pragma once

#include <map>

#include "supervisor/task.hpp"

namespace gpuassay::check {

/// How long the benchmarks of a run will still take.
class Forecast {
 public:
  void expect(const supervisor::Task& task, std::size_t rounds);
  /// Counts one round of a task as done, and gives words such as ", about 3 min left", or none if nothing is expected.
  std::string after(const supervisor::Outcome& outcome);

 private:
  struct Entry {
    std::size_t rounds_left;
    double weight;  ///< A guess at the seconds of one round, until it has been seen.
    std::optional<double> seconds = {};
  };

  std::map<std::pair<const supervisor::Target*, const protocol::CaseInfo*>, Entry> entries_;
};

}  // namespace gpuassay::check
