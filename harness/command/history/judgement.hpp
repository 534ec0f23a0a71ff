#pragma once

// Whether one measurement differs from another by more than noise.

#include <cstdint>
#include <string_view>

#include "history/loaded_run.hpp"

namespace gpuassay::history {

enum class SpeedChange : std::uint8_t { slower, faster, undecided, same };

std::string_view to_string(SpeedChange verdict);

/// The smallest change that matters, unless the user says otherwise.
inline constexpr double default_threshold = 0.05;

/// How far two processes that run one program on a device may differ, however steady each is in itself.
double usual_noise(const protocol::DeviceRecord& device);

/// The time of its fast samples, which other work on the machine disturbs least.
double fast_seconds(const record::Measurement& measurement);

struct Judgement {
  SpeedChange verdict = SpeedChange::undecided;
  double old_seconds = 0;  ///< The medians. 0 where there is none.
  double new_seconds = 0;
  double margin = 0;  ///< The change that noise could explain, as a share.
};

/// `threshold` and `noise` are shares, such as 0.05.
Judgement judge(const record::Measurement& before, const record::Measurement& after, double threshold, double noise);

/// Whether a peak of memory rose by more than the threshold, and by more than an allocator's rounding.
bool has_grown(double old_bytes, double new_bytes, double threshold);

}  // namespace gpuassay::history
