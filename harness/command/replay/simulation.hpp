#pragma once

// What Oclgrind finds in a launch.

#include "replay/differences.hpp"

namespace gpuassay::replay {

/// Something whose behaviour is not defined.
struct Fault {
  std::string cause;  ///< It follows the kernel's name.
  std::vector<std::string> evidence;
  std::string advice;
};

struct Simulation {
  enum class Reach : std::uint8_t { none, ends, whole };

  Reach reach = Reach::none;  ///< With `ends`, only the first and the last work-group ran.
  bool sought_races = false;
  bool has_compare_loop = false;  ///< Oclgrind takes one for a race, which hides any others.
  std::optional<Fault> fault = {};
  /// A race between work-items that a barrier does part, though with a fence for the other kind of memory. Most devices
  /// order both kinds at any barrier.
  std::optional<Fault> weak_fence = {};
  Trial trial = {{.ending = Ending::unsupported}};  ///< Of the whole grid.

  bool clears() const { return reach == Reach::whole && sought_races && !fault; }
};

/// The launch with a size for its work-groups, if the driver was to choose one.
launch::Launch pinned(launch::Launch launch);

class Simulator {
 public:
  explicit Simulator(Panel& panel) : panel_(panel) {}

  /// Runs the whole grid if that is likely to take no more than so many seconds.
  Simulation run(const Subject& subject, double seconds);
  /// These go off on sound kernels now and then, so they only explain results that are known to vary.
  std::optional<Fault> find_undefined_value(const Subject& subject);
  std::optional<Witness> witness();

 private:
  Replayer& replayer(support::Environment switches);
  Simulation attempt(const Subject& subject, const support::Environment& switches, double seconds);
  std::optional<Fault> find_bad_arithmetic(const Subject& subject);
  std::optional<Fault> find_false_assumption(const Subject& subject);

  Panel& panel_;
};

}  // namespace gpuassay::replay
