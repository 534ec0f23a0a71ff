#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "dashboard/site.hpp"

namespace gpuassay::nightly {

struct SlurmOptions {
  bool is_wanted = false;
  std::optional<std::string> partition = {};
  std::optional<std::string> nodes = {};  ///< A list such as gpu[1-4], or a count.
  std::optional<std::string> gres = {};
  std::optional<std::size_t> shards = {};
  std::vector<std::string> sbatch_options = {};
  double queue_seconds = 6 * 3600;
};

struct NightlyOptions {
  dashboard::SiteOptions site = {.database = "gpuassay-nightly/history.db"};
  std::string reports = {};
  std::optional<std::string> commit = {};
  std::optional<std::string> host = {};
  std::optional<std::string> night = {};
  std::vector<std::string> passed_on = {};  ///< Arguments for both check and bench.
  std::vector<std::string> devices = {};
  std::vector<std::string> filters = {};
  bool skips_bench = false;
  bool require_device = false;
  double limit_seconds = 6 * 3600;
  std::optional<double> repeat_seconds = {};
  SlurmOptions slurm = {};
};

/// The command `nightly`.
int nightly(NightlyOptions options);

}  // namespace gpuassay::nightly
