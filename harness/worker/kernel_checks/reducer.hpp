#pragma once

// Makes a failure small, and describes it for the makers of the driver.

#include "kernel_checks/executor.hpp"
#include "record/protocol.hpp"

namespace gpuassay::kernel_checks {

struct Reducer {
  raw::Driver& driver;
  const Target& target;
  std::string name;  ///< Of the case.
  std::string rule;
  /// It is called before each step that may end the process, with all that is known by then.
  std::function<void(const protocol::Reduction&)> tell;
  const protocol::Request& request;

  /// Builds `checks` as one program, and runs one. If that gives wrong results, this throws Mismatch.
  void try_one(const std::vector<const Check*>& checks, std::size_t which, const Workload& workload) const;
  /// Tells of a check that gives no result at all, without running it.
  void describe_unfinished(const Check& check, const Workload& workload) const;
  void describe(const Source& source, const Check& check, const Workload& shown, const std::string& seen,
                const std::vector<std::string>& evidence = {}) const;
};

}  // namespace gpuassay::kernel_checks
