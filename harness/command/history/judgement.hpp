#pragma once

// Whether one measurement differs from another by more than noise.

#include <cstdint>
#include <string_view>

#include "history/loaded_run.hpp"
#include "history/statistics.hpp"

namespace gpuassay::history {

enum class SpeedChange : std::uint8_t { slower, faster, undecided, same };

std::string_view to_string(SpeedChange verdict);

/// Why a time that may well be slower cannot be judged.
enum class Doubt : std::uint8_t { none, other_load, slower_copy, scatter, no_time, time_limit };

/// As a clause, such as "other work loaded the machine".
std::string_view to_string(Doubt doubt);

/// The smallest change that matters, unless the user says otherwise.
inline constexpr double default_threshold = 0.05;

/// A time below this is of a loop that does nothing. An iteration may be one item of a batch, and so far shorter than
/// a cycle, but even a byte at 10 TB/s takes this long.
inline constexpr double shortest_seconds = 1e-13;

/// A processor shares its cores, caches and memory with all else that runs, and a process's pages fall where they may.
inline constexpr double processor_noise = 0.18;

/// How far two processes that run one program on a device may differ, however steady each is in itself.
double usual_noise(const protocol::DeviceRecord& device);

/// The time of its fast samples, which other work on the machine disturbs least.
double fast_seconds(const record::Measurement& measurement);

struct Judgement {
  SpeedChange verdict = SpeedChange::undecided;
  double old_seconds = 0;  ///< The medians. 0 where there is none.
  double new_seconds = 0;
  double margin = 0;  ///< The change that noise could explain, as a share.
  /// Set if it is undecided, and the median rose by more than the threshold and the base noise, or has gone.
  Doubt doubt = Doubt::none;
  Interval ratio = {};    ///< Of the new time to the old, if they were taken side by side.
  std::size_t pairs = 0;  ///< Of the processes that took them.
};

/// `threshold` and `noise` are shares, such as 0.05.
Judgement judge(const record::Measurement& before, const record::Measurement& after, double threshold, double noise);

/// Whether a peak of memory rose by more than the threshold, and by more than an allocator's rounding.
bool has_grown(double old_bytes, double new_bytes, double threshold);

}  // namespace gpuassay::history
