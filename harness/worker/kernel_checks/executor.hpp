#pragma once

// Runs a check through either raw API, and compares what came out.

#include "kernel_checks/program.hpp"
#include "raw/driver.hpp"

namespace gpuassay::kernel_checks {

/// Words after the output, which must stay poison.
inline constexpr std::size_t guard_words = 8;

/// What a launch got wrong.
struct Misses {
  std::vector<Expected> wrong = {};  ///< The promises that it broke.
  std::vector<Word> got = {};        ///< For each of those.
  std::string message = {};          ///< Empty if it broke none.
  std::string note = {};             ///< How it fell short of what is not promised.

  void add_to(MissTally& tally, const Check& check, const Workload& workload) const;
  /// Forgets all but the one that has this example in a tally.
  void keep_only(const std::string& example, const Workload& workload);
};

Misses execute(raw::Driver& driver, const raw::Object& program, const Source::Entry& entry, const Check& check,
               const Workload& workload);

}  // namespace gpuassay::kernel_checks
