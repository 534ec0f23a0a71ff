#pragma once

// The commands. Each gives the process's exit status, or throws.

#include <optional>
#include <string>
#include <vector>

#include "diagnosis/floors.hpp"
#include "supervisor/plan.hpp"

namespace gpuassay::check {

/// How long a worker may take to list its devices or cases, unless --timeout says otherwise.
inline constexpr double listing_seconds = 30;

struct CheckOptions {
  std::string program = {};  ///< How this command was called, for commands that it suggests.
  bool benchmarks_only = false;
  supervisor::Selection selection = {};
  std::vector<std::string> bindings = {};
  std::optional<std::string> python = {};
  std::vector<std::string> suites = {};
  std::optional<std::size_t> memory_budget = {};
  std::optional<std::uint64_t> seed = {};
  std::optional<std::int64_t> size = {};
  protocol::Axes axes = {};
  std::optional<std::size_t> jobs = {};
  std::optional<std::size_t> rounds = {};
  std::optional<double> timeout_seconds = {};
  std::optional<double> repeat_seconds = {};
  std::vector<std::string> expect = {};
  bool default_expect = true;
  bool strict = false;
  std::optional<std::string> write_expect = {};
  std::vector<diagnosis::Floor> floors = {};
  bool require_device = false;
  bool list = false;
  bool json = false;
  std::optional<std::string> out = {};
};

int check(const CheckOptions& options);
int devices(const CheckOptions& options);
int doctor(const CheckOptions& options);

}  // namespace gpuassay::check
