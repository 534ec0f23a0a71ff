#pragma once

#include <string>
#include <vector>

#include "gpuassay/fixture.hpp"
#include "protocol/records.hpp"

namespace gpuassay::worker {

/// What one GPUASSAY_CASE or GPUASSAY_BENCHMARK said.
struct Definition {
  std::string group;
  std::string name;
  Grid grid;
  Registration::Factory factory;
  bool is_benchmark;
  Registration::Place place;
};

/// A definition with one value for each parameter.
struct Instance {
  const Definition* definition;
  Parameters parameters;
  protocol::CaseInfo info;
};

/// Every instance in this program. Throws std::logic_error if two have one name.
const std::vector<Instance>& catalogue();

}  // namespace gpuassay::worker
