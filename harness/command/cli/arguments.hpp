#pragma once

// Values as people type them. Each throws a UsageError that shows the right form.

#include <cstddef>
#include <cstdint>
#include <string>

#include "check/commands.hpp"

namespace gpuassay::cli {

/// "256MiB", "1.5 GB" or "512m". KB, MB, GB and TB are powers of 1000; the other units are powers of 1024.
std::size_t parse_size(const std::string& text);

/// "2/4".
supervisor::Shard parse_shard(const std::string& text);

/// A whole number in decimal, from `lowest` to `highest`.
std::uint64_t parse_count(const std::string& text, std::uint64_t lowest, std::uint64_t highest);

/// "5%" or "5", as a share.
double parse_percentage(const std::string& text);
/// The same, above zero.
double parse_threshold(const std::string& text);

/// A time above zero.
double parse_seconds(const std::string& text);

/// "45s", "90m" or "6h", in seconds. A bare number is minutes to Slurm and seconds to --timeout, so the unit is
/// required.
double parse_time(const std::string& text);
/// The same, above zero.
double parse_duration(const std::string& text);

/// Adds "group=32,64,128".
void parse_axis(const std::string& text, protocol::Axes& axes);

/// "scan/*=0.5" or "health/*=80%".
diagnosis::Floor parse_floor(const std::string& text);

}  // namespace gpuassay::cli
