#pragma once

// Times that rose in a night's runs, and are measured again before it ends.

#include <set>

#include "history/review.hpp"
#include "nightly/job.hpp"

namespace gpuassay::nightly {

class Rises {
 public:
  /// Those that the review suspects.
  explicit Rises(const history::Review& review);

  bool empty() const { return places_.empty(); }
  /// Names each, with its size.
  const std::string& text() const { return text_; }
  /// The options of a night that goes only where they are.
  NightlyOptions narrow(NightlyOptions options) const;
  /// The stages that time them again, each as `runs` did, since `check` and `bench` take their samples differently.
  std::vector<Stage> plan(const NightlyOptions& narrowed, const std::vector<history::LoadedRun>& runs) const;
  /// What the history is to have of the runs of those stages: these times, and any failure.
  std::vector<history::LoadedRun> pick(std::vector<history::LoadedRun> runs) const;

 private:
  /// A host, a device's id, a binding and a name.
  using Place = std::array<std::string, 4>;

  bool has(const history::LoadedRun& run, const record::Measurement& measured) const;

  std::set<Place> places_;
  std::string text_;
};

}  // namespace gpuassay::nightly
