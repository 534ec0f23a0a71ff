#pragma once

#include <map>
#include <memory>
#include <set>

#include "ledger/records.hpp"
#include "watch/command.hpp"
#include "watch/watch.hpp"

namespace gpuassay::watch {

/// What the pytest plugin measured of one test.
struct Test {
  std::string name;
  std::string outcome;
  std::uint64_t peak_bytes;
  std::uint64_t leftover_bytes;
  std::optional<std::uint64_t> collected_bytes;  ///< The part of that which gc.collect() released, if it was tried.
  std::uint64_t allocations;
  std::uint64_t failed_allocations;
};

/// One run of the command under the ledger.
struct Execution {
  support::Exit ending;
  std::shared_ptr<const Reading> reading;
  std::vector<Test> tests;
  std::map<std::uint32_t, std::string> marks;  ///< The test or fixture that each stands for.
  /// Why the figures are missing, or wrong. They fail the run.
  std::vector<std::string> problems;
  /// Why memory may have gone uncounted. With any of these, no limit is shown to hold.
  std::vector<std::string> gaps;
  /// Why the figures may not be the whole story, the gaps included.
  std::vector<std::string> warnings;
  /// The gaps or problems that are processes out of the hooks' sight.
  std::vector<std::string> blind_spots;
  std::set<Api> apis;  ///< Whose libraries its processes were seen to load.
  bool is_measured = false;

  const Totals& totals() const { return reading->totals; }
  /// The highest peak of any one device, which is what a budget limits.
  std::uint64_t device_peak_bytes() const;
};

/// What another command adds to a run.
struct Company {
  support::Environment variables = {};
  std::function<void(pid_t command)> look = [](pid_t) {};  ///< It is called often while the command runs.
};

/// Runs the command once, under this budget rather than that of the options.
Execution run_once(CommandRunner& runner, const Options& options, std::optional<std::uint64_t> budget,
                   const Company& company = {});

/// Adds what the pytest plugin wrote: one JSON object a line.
void read_test_records(const std::string& file, Execution& run);

}  // namespace gpuassay::watch
