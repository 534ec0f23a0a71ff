#pragma once

// Choosing suites by --binding, --python and --suite.

#include <deque>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "diagnosis/defects.hpp"
#include "reports/report.hpp"

namespace gpuassay::cli {

/// The suites that a run was asked for, and the bindings that could not give one.
class Bindings {
 public:
  /// Asks each worker for its cases. An unknown binding, or a suite or interpreter that does not run, is a
  /// UsageError.
  explicit Bindings(const CheckOptions& options);

  std::vector<supervisor::Suite>& suites() { return suites_; }
  /// C++ cases that a diagnosis may call on: the raw ones, and the twins of other bindings' cases.
  const std::vector<supervisor::Suite>& witnesses() const { return witnesses_; }
  /// Why each binding that did not start did not.
  std::vector<std::string> complaints() const;
  /// The most outcomes that `add_to` adds.
  std::size_t size() const { return suites_.size() + broken_.size(); }

  /// Adds one failure and finding for each binding that did not start, and one `unsupported` result for each that
  /// takes none of the devices. The report's outcomes must have room, and it then points into this object.
  void add_to(reports::Report& report, const std::vector<supervisor::Task>& cases,
              const std::vector<diagnosis::Defect>& defects) const;

 private:
  struct Broken {
    supervisor::Suite suite;
    protocol::Result result;
    diagnosis::Finding finding;
  };

  void add_python_suite(const std::string& binding, const std::string& twins);

  const CheckOptions& options_;
  std::vector<supervisor::Suite> suites_;
  std::vector<supervisor::Suite> witnesses_;
  std::deque<Broken> broken_;
  supervisor::Target host_{{.id = "host"}, "", {}};
  protocol::CaseInfo start_{.name = "binding/start"};
};

}  // namespace gpuassay::cli
