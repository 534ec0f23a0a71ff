#pragma once

// The file of --write-expect.

#include "diagnosis/defects.hpp"

namespace gpuassay::diagnosis {

/// Keeps what a file has, and adds a run's failures to it.
class DefectsFile {
 public:
  /// Throws UsageError if the file is there and cannot be added to. `expected` are the entries of --expect, in the
  /// order in which outcomes count them.
  DefectsFile(std::filesystem::path file, std::vector<Defect> expected);

  /// `outcomes` are those of the run's first results. Their failures are run again with other seeds.
  void write(const record::Run& run, const std::vector<supervisor::Outcome>& outcomes,
             const supervisor::Settings& settings, std::size_t jobs) const;

 private:
  std::string read() const;

  std::filesystem::path file_;
  std::vector<Defect> expected_;
};

}  // namespace gpuassay::diagnosis
