#pragma once

// The commands that compare and keep runs. Each gives the process's exit status, or throws.

#include <optional>
#include <string>
#include <vector>

#include "history/comparison.hpp"

namespace gpuassay::history {

/// The exit status when nothing is shown to be wrong, but something may be.
inline constexpr int inconclusive = 3;

struct CompareOptions {
  std::string before = {};
  std::string after = {};
  ComparisonSettings settings = {};
  bool markdown = false;
};

struct AddOptions {
  std::string database = {};
  std::vector<std::string> reports = {};
  std::optional<std::string> host = {};
  std::optional<std::string> night = {};
  std::optional<std::string> commit = {};
};

struct StepsOptions {
  std::string database = {};
  double threshold = default_threshold;
  bool all = false;
};

struct AcknowledgeOptions {
  std::string database = {};
  std::optional<std::string> device = {};
  std::optional<std::string> host = {};
  std::optional<std::string> series = {};
  std::string binding = {};
  std::string note = {};
  bool revoke = false;
};

/// Prints a comparison, and gives the exit status that goes with it.
int print_comparison(const Comparison& comparison, bool markdown);

int compare(const CompareOptions& options);
int add(const AddOptions& options);
int list_steps(const StepsOptions& options);
int acknowledge(const AcknowledgeOptions& options);

}  // namespace gpuassay::history
