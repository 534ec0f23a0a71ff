#pragma once

#include "pairing/side_by_side.hpp"

namespace gpuassay::pairing {

struct AgainstOptions {
  std::vector<std::string> old_parts = {};  ///< Suites, or an interpreter, that stand in for the new build's.
  std::optional<std::string> old_python = {};
  Limits limits = {};
  bool markdown = false;
};

/// The command `bench --against`. `options` are those of the new build.
int bench_against(const check::CheckOptions& options, const AgainstOptions& against);

}  // namespace gpuassay::pairing
