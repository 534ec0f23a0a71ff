#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "protocol/records.hpp"
#include "supervisor/child.hpp"

namespace gpuassay::supervisor {

/// A device, and how a worker reaches it without loading any other driver.
struct Target {
  protocol::DeviceRecord device;
  std::string worker_id;  ///< Its id in such a worker. Two drivers of one name would otherwise share ids.
  Environment environment;
};

/// One place where devices were looked for: the CUDA driver, or one registered OpenCL driver.
struct Search {
  std::string id;       ///< Such as "cuda" or "opencl:pocl.icd".
  std::string place;    ///< For people to read.
  std::string library;  ///< What an .icd file names.
  std::vector<protocol::Problem> problems = {};
  std::optional<protocol::Result> breakdown = {};  ///< Set if the driver crashed or hung.
};

/// All devices. Each search runs in a worker of its own, so one broken driver hides no other.
class Inventory {
 public:
  explicit Inventory(double timeout_seconds);
  Inventory(const Inventory&) = delete;
  Inventory& operator=(const Inventory&) = delete;

  std::vector<Target> targets;
  std::vector<Search> searches;
  std::set<std::string> libraries;  ///< The loaders and compilers in use.
  std::string vendors;              ///< Where the OpenCL loader looks for drivers.

 private:
  /// Holds temporary vendors folders, each with one driver.
  struct Folder {
    std::filesystem::path path;
    ~Folder();
  };

  Folder folder_;
};

}  // namespace gpuassay::supervisor
