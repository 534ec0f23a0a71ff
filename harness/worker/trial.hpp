#pragma once

// Running one instance on one device: the same under GoogleTest and Google Benchmark.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "worker/catalogue.hpp"

namespace gpuassay::worker {

/// One device, and what a worker's cases share on it. Everything is made on first use.
class Station {
 public:
  explicit Station(protocol::Request plan) : plan_(std::move(plan)) {}

  const protocol::Request& plan() const { return plan_; }
  const Device& device();
  const Context& context();
  const Program& program(std::string_view source);

  /// Gives the context this budget, now or when it is made.
  void set_budget(std::optional<std::size_t> bytes);
  /// Waits for the context's work and trims its pool, then gives its ledger and starts the peak afresh.
  MemoryUse settle();
  /// Drops the context, which a failed case may have left in any state.
  void reset();

  /// The copy speed for each size in bytes that has been measured.
  std::map<std::size_t, double> copy_speeds;

 private:
  protocol::Request plan_;
  std::optional<std::size_t> budget_;
  std::optional<Device> device_;
  std::optional<Context> context_;
  std::map<std::string, Program, std::less<>> programs_;
};

/// One run of an instance.
struct Trial {
  Station& station;
  const Instance& instance;
  Parameters parameters;
  Inputs inputs;
  std::vector<protocol::Record> figures = {};  ///< Measurements and headroom.
};

struct Verdict {
  protocol::Result result;
  std::vector<protocol::Record> figures;
};

/// Runs an instance within its declared memory, and turns whatever happens into a result.
Verdict run_trial(Station& station, const Instance& instance);

}  // namespace gpuassay::worker
