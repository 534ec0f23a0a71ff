#pragma once

// What the steps of a kernel's reduction have at hand. They run in a process that loads no driver, and workers try
// their candidates.

#include "fixture/steps.hpp"
#include "launches/judgement.hpp"
#include "launches/target.hpp"

namespace gpuassay::launches {

/// Where the steps and a worker leave files for each other. While it has no launch, the worker describes its target.
struct TrialFolder {
  std::filesystem::path path;

  std::filesystem::path launch() const { return path / "launch.toml"; }
  std::filesystem::path outputs() const { return path / "outputs"; }
  std::filesystem::path target() const { return path / "target"; }
};

/// A launch with its wording, and once it has been tried, what it got wrong.
struct Showing {
  launch::Launch launch;
  Wording wording = {};
  launch::Misses misses = {};  ///< Empty, as is the message, if it gave no wrong result to show.
  std::string message = {};
  bool has_results = false;
  /// What its reproducer loads, if the driver was not what built its program.
  std::optional<launch::Program> built = {};
};

class Trials {
 public:
  explicit Trials(const worker::Steps& steps);

  const Target& target() const { return target_; }
  /// For a step that only makes it smaller. Once time is up, no such step is tried.
  bool still_fails(const launch::Launch& launch) const;
  /// Nothing unless it fails as the case did, and with the wrong element that the plan's `focus` names.
  std::optional<Showing> show(Showing showing) const;
  /// Tries it without optimisation, writes its reproducer, and tells the supervisor, adding to what `reduction` has.
  void conclude(Showing smallest, protocol::Reduction reduction = {}) const;

 private:
  void put(const launch::Launch& launch) const;
  std::optional<Judgement> judge(const launch::Launch& launch, const Wording& wording) const;
  bool is_right_unoptimised(const Showing& showing) const;
  void keep_launch(protocol::Reduction& reduction) const;
  void write_reproducer(Showing smallest, protocol::Reduction& reduction) const;

  const worker::Steps& steps_;
  TrialFolder folder_{steps_.plan.candidate};
  Target target_;
};

}  // namespace gpuassay::launches
