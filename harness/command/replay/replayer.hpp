#pragma once

// Workers that stay to replay one launch after another, so that each program is built once.

#include <mutex>
#include <thread>

#include "launch/outputs.hpp"
#include "recording/replay.hpp"
#include "supervisor/discovery.hpp"

namespace gpuassay::replay {

using supervisor::Target;
using Ending = recording::Reply::Ending;

/// What came of building or running a launch.
struct Trial : recording::Reply {
  launch::Outputs outputs = {};
  std::string log = {};  ///< What the worker printed.
  std::string build_log = {};

  bool is_done() const { return ending == Ending::done; }
  bool is_of_build() const;
  /// How it ended, after "it".
  std::string describe() const;
};

/// One thread at a time may call it. A worker that dies is replaced.
class Replayer {
 public:
  Replayer(const Target& target, support::Environment variables, std::filesystem::path folder,
           support::Clock::time_point deadline);

  const protocol::DeviceRecord& device() const { return target_.device; }
  bool has(const std::string& feature) const { return features_.contains(feature); }

  /// Each gets so many seconds, or what is left before the deadline. If that runs out first, it is `unsupported`.
  Trial build(const launch::Program& program, double seconds = usual_seconds);
  /// Builds it, and finds the kernel's parameters.
  Trial inspect(const launch::Program& program, const std::string& kernel);
  /// The time is for the run, and not for a first build.
  Trial run(const launch::Launch& launch, double seconds = usual_seconds);
  /// Runs it again and again for a moment. If it gave two results, the outputs are the rarer one.
  Trial repeat(const launch::Launch& launch) { return ask("repeat", launch, usual_seconds); }
  /// Ends the worker, and so forgets what its driver remembers.
  void restart() { worker_.reset(); }

  /// Lets the worker end by itself, and gives the rest of what it prints.
  std::string finish();

  static constexpr double usual_seconds = 30;
  support::Command runner;  ///< A command that the worker is to run under.

 private:
  void start();
  Trial ask(const std::string& task, launch::Launch launch, double seconds);

  const Target& target_;
  support::Environment variables_;
  std::filesystem::path folder_;
  support::Clock::time_point deadline_;
  std::jthread parent_;  ///< A worker is killed when the thread that started it ends.
  std::unique_ptr<supervisor::Child> worker_;
  std::set<std::string> features_;
};

/// The devices at hand, with a replayer for each way in which one is used.
class Panel {
 public:
  /// With `wants_simulator`, Oclgrind is among them if it is installed, though not registered.
  Panel(bool wants_simulator, support::Clock::time_point deadline);

  const std::vector<Target>& targets() const { return inventory_.targets; }
  bool is_late() const;
  double seconds_left() const { return -support::seconds_since(deadline_); }
  /// Null if there is none.
  const Target* simulator() const;
  /// One device of each driver but this device's and the simulator's.
  std::vector<const Target*> others(const Target& own) const;

  /// `role` tells apart replayers that are the same but for running side by side.
  Replayer& at(const Target& target, const std::string& role = "", const support::Environment& variables = {});

 private:
  support::Clock::time_point deadline_;
  bool wants_simulator_;
  ScratchFolder folder_;
  supervisor::Inventory inventory_;
  std::mutex mutex_;
  std::map<std::tuple<const Target*, std::string, support::Environment>, Replayer> replayers_;
};

/// A second opinion shares nothing with the stack in question, and the user's layers are a part of that.
inline const support::Environment without_layers{{"OPENCL_LAYERS", std::nullopt}};

}  // namespace gpuassay::replay
