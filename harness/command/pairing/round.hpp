#pragma once

// One pair of processes, of the old build and the new, which take turns on a device.

#include <array>
#include <filesystem>
#include <random>

#include "supervisor/attempt.hpp"

namespace gpuassay::pairing {

/// Something of the old build, and then of the new.
template <class Type>
using Both = std::array<Type, 2>;

inline constexpr std::size_t old_side = 0;
inline constexpr std::size_t new_side = 1;

/// How long one side works before the other does. It is long for a launch, and short for a change in the load.
inline constexpr double turn_seconds = 0.002;

/// One build's tasks, in a worker that works only while it is asked to. One that dies is replaced.
class Lane {
 public:
  /// Workers start in `folder`.
  Lane(std::filesystem::path folder, supervisor::Batch tasks, const supervisor::Settings& settings)
      : folder_(std::move(folder)), left_(std::move(tasks)), settings_(settings) {}
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  /// Lets the current task go on, and says whether it then waits for a turn. If not, it has ended.
  bool advance(bool gives_turn);
  /// Of the task that has ended. None if the lane has no tasks, or the run was interrupted.
  std::optional<supervisor::Outcome> take_outcome() { return std::exchange(outcome_, std::nullopt); }

 private:
  std::filesystem::path folder_;
  supervisor::Batch left_;
  const supervisor::Settings& settings_;
  supervisor::Batch given_;
  std::unique_ptr<supervisor::Follower> worker_;
  std::optional<supervisor::Outcome> outcome_;
};

/// Runs the next task of both lanes. Only one works at a time, and chance says which is first in each pair of turns.
Both<std::optional<supervisor::Outcome>> run_next(Both<Lane>& lanes, std::mt19937_64& chance);

/// The logarithm of the ratio of two such tasks' times: the median over their pairs of turns. A worker that knows
/// nothing of turns has had one long one. None if either has no time.
std::optional<double> log_ratio(const protocol::Measurement& before, const protocol::Measurement& after);

}  // namespace gpuassay::pairing
