#pragma once

// Choosing suites by --binding, --python and --suite.

#include "check/commands.hpp"

namespace gpuassay::check {

struct Suites {
  std::vector<supervisor::Suite> chosen;
  /// The C++ cases that a diagnosis may run as controls: the raw ones, and the twins of other bindings' cases.
  std::vector<supervisor::Suite> controls;
  std::vector<supervisor::FailedImport> failed_imports;
};

/// Asks each worker for its cases. An unknown binding, or a suite or interpreter that does not run, is a UsageError.
Suites load_suites(const CheckOptions& options);

/// The twins through a Python binding, whose cases have not been listed.
supervisor::Suite python_suite(const CheckOptions& options, const std::string& binding);

/// A program's path, such that a command with it works from any folder.
std::string located(const std::string& program);

}  // namespace gpuassay::check
