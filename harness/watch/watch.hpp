#pragma once

// `gpuassay watch`: runs any OpenCL or CUDA program under the memory ledger.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpuassay::watch {

struct Options {
  std::vector<std::string> command;
  std::optional<std::uint64_t> memory_budget;
  std::optional<std::uint64_t> fail_allocation;
  std::optional<std::uint64_t> max_peak;
  bool lazy = false;
  bool no_leaks = false;
  bool no_failed_allocations = false;
  bool find_minimum = false;
  bool no_collect = false;
  std::optional<std::string> report;
};

/// The flags of the options whose passing is a claim about all of the command's memory.
std::vector<std::string> limits_of(const Options& options);

/// Gives the exit status, or ends this process by the signal that ended the command.
int watch(const Options& options);

}  // namespace gpuassay::watch
