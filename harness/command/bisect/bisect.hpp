#pragma once

#include "pairing/side_by_side.hpp"

namespace gpuassay::bisect {

struct BisectOptions {
  std::string good = {};
  std::string bad = {};
  std::string build = {};  ///< A line for sh.
  pairing::Limits limits = {};
};

/// The command `bisect`. `cases` choose what runs in each tree.
int bisect(const check::CheckOptions& cases, const BisectOptions& options);

}  // namespace gpuassay::bisect
