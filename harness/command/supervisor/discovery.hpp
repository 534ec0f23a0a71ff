#pragma once

#include <set>
#include <string>
#include <vector>

#include "gpuassay/scratch.hpp"
#include "record/protocol.hpp"
#include "supervisor/child.hpp"

namespace gpuassay::supervisor {

/// A device, and how a worker reaches it without loading any other driver.
struct Target {
  protocol::DeviceRecord device;
  std::string worker_id;  ///< Its id in such a worker. Two drivers of one name would otherwise share ids.
  Environment environment;
  bool is_brought = false;  ///< No driver has it. It is for the suites that list it.
};

/// One place where devices were looked for: the CUDA driver, or one registered OpenCL driver.
struct Search {
  std::string id;       ///< Such as "cuda" or "opencl:pocl.icd".
  std::string place;    ///< For people to read.
  std::string library;  ///< What an .icd file names.
  std::vector<protocol::Problem> problems = {};
  std::optional<protocol::Result> failure = {};  ///< Set if the driver crashed or hung.
};

/// All devices. Each search runs in a worker of its own, so one broken driver hides no other.
class Inventory {
 public:
  /// `more_drivers` are .icd files that count as registered.
  explicit Inventory(double timeout_seconds, const std::vector<std::filesystem::path>& more_drivers = {});

  /// Adds a device that a suite brings, unless there is one with its id. Pointers to targets do not survive this.
  void bring(const protocol::DeviceRecord& device);

  std::vector<Target> targets;
  std::vector<Search> searches;
  std::set<std::string> libraries;  ///< The loaders and compilers in use.
  std::string vendors;              ///< Where the OpenCL loader looks for drivers.

 private:
  std::optional<ScratchFolder> folder_;  ///< Holds vendors folders, each with one driver.
};

}  // namespace gpuassay::supervisor
