#pragma once

// The entries that --write-expect makes of a run's failures.

#include "diagnosis/matching.hpp"

namespace gpuassay::diagnosis {

/// A failure, and what became of its case with other seeds.
struct Sighting {
  const record::Finding* finding;
  Setting setting;
  record::Result result;
  bool is_compilers = false;  ///< It is a kernel check.
  bool is_in_ptx = false;
  bool is_right_unoptimised = false;
  std::vector<protocol::Result> repeats = {};
};

/// Entries that accept these failures and as little else as will hold with any seed. Each is pinned to what is blamed.
std::vector<Defect> make_entries(const std::vector<Sighting>& sightings);

}  // namespace gpuassay::diagnosis
