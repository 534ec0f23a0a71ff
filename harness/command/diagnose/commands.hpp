#pragma once

// `diagnose` and `record`. Each gives the process's exit status, or throws. All that they print goes to standard error,
// since standard output is the user's program's.

#include "recording/board.hpp"
#include "watch/watch.hpp"

namespace gpuassay::diagnose {

struct Options {
  std::string program = {};     ///< How this command was called, for commands that it suggests.
  watch::Options watched = {};  ///< The user's command, and any budget for it.
  recording::Limits limits = {};
  std::optional<double> timeout_seconds = {};  ///< For the user's command.
  std::optional<double> most_seconds = {};     ///< For the experiments.
  double repeat_seconds = 0;
  bool lacks_simulator = false;
  std::optional<std::string> out = {};
};

int diagnose(const Options& options);
int record(const Options& options);

}  // namespace gpuassay::diagnose
