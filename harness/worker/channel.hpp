#pragma once

// A worker's end of the protocol.

#include <functional>
#include <optional>
#include <vector>

#include "fixture/trial.hpp"

namespace gpuassay::worker {

struct TrialResult {
  protocol::Result result;
  std::vector<protocol::Record> figures;
};

/// Runs an instance within its declared memory, and turns whatever happens into a result. It is the same under
/// GoogleTest and Google Benchmark. `is_settled` says whether the framework itself has failed or skipped the case,
/// which may then have returned before its checks.
TrialResult run_trial(DeviceSession& session, const Instance& instance, const std::function<bool()>& is_settled = {});

/// Instances to run on one device.
struct Assignment {
  std::shared_ptr<DeviceSession> session;
  std::vector<const Instance*> instances;
};

/// Talks to the supervisor. In a program that a person started, it says nothing and assigns every case of the
/// quick tier to every device.
class Channel {
 public:
  Channel(int argument_count, const char* const* arguments);

  bool is_supervised() const { return supervised_; }
  /// What is to be run. Other requests are answered here, and give nothing.
  std::vector<Assignment> accept();
  /// False once the supervisor wants no more cases.
  bool is_open() const { return open_; }
  void begin(const Instance& instance) const;
  /// Sends the outcome, and waits to hear whether to go on.
  void report(const TrialResult& outcome);
  void end() const;

 private:
  void send(const protocol::Record& record) const;
  bool await_turn() const;
  void reduce(const protocol::Request& request) const;
  void describe_devices(const protocol::Request& request) const;

  bool supervised_;
  bool open_ = true;
};

/// The `main` of a worker, which gives `run` the assignments and prints any error that reaches it.
int worker_main(int argument_count, char** arguments, int (*run)(Channel&, const std::vector<Assignment>&));

}  // namespace gpuassay::worker
