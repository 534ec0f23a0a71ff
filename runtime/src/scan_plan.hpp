#pragma once

// How a scan is laid out on a device.

#include <cstddef>

#include "gpuassay/scan.hpp"

namespace gpuassay::detail {

inline constexpr int oldest_nvidia_architecture = 50;

/// What is combined.
struct ScanTypes {
  Dtype input;
  Dtype value;
  bool segmented = false;
  std::int64_t segment_length = 0;  ///< If all segments have one. No heads are read then.

  /// The type of a GaItem: the value, with a flag if there are segments.
  Dtype item() const;
  /// Whether values are stored just as they are combined. A bool may be stored as any byte.
  bool is_plain() const { return input == value && input.kind() != Dtype::Kind::boolean; }
};

/// A path and the shape of its work-groups.
struct ScanPlan {
  /// What is done with each line along an axis.
  enum class Along : std::uint8_t { none, scanned, reduced };

  ScanPath path;
  std::size_t threads = 1;
  std::size_t row_packs = 1;
  std::size_t pack_items = 1;
  bool packs_are_vectors = false;
  std::size_t span = 1;              ///< The items that one work-group takes.
  std::size_t descriptor_cells = 0;  ///< For the single-pass paths.
  bool reduces_in_one_pass = false;  ///< The program is a reduction for those paths, and has no scan.
  bool reads_backwards = false;      ///< The program also has vector loads for a reversed input.
  Along along = Along::none;         ///< With lines, each launch chooses its own span.
  std::size_t whole_lines = 0;       ///< The lines that one work-item takes, or 0 if work-items share lines in tiles.

  bool is_single_pass() const { return path == ScanPath::single_pass || path == ScanPath::single_pass_basic; }
  bool is_cpu() const { return path == ScanPath::cpu_serial || path == ScanPath::cpu_chunked; }
};

/// Plans a scan of `count` items. A path that the device cannot run is Unsupported.
ScanPlan plan_scan(const DeviceInfo& device, const ScanTypes& types, ScanPath path, std::int64_t count);

/// Plans a reduction, in which a work-group of a single-pass path may take several tiles.
ScanPlan plan_reduce(const DeviceInfo& device, const ScanTypes& types, ScanPath path, std::int64_t count);

/// What a plan needs to know of the lines along an axis.
struct LineShape {
  std::size_t count;
  std::size_t length;
  std::size_t side_by_side;  ///< How many of them are nearer to each other than their items are. It is at least 1.
  bool are_evenly_spaced;
};

/// Plans the work on lines. The single-pass paths have the portable path's kernels for it.
ScanPlan plan_lines(const DeviceInfo& device, const ScanTypes& types, ScanPath path, const LineShape& lines,
                    ScanPlan::Along along);

/// How many of so many lines one work-item of a CPU takes.
std::size_t lines_in_span(const DeviceInfo& device, std::size_t lines, std::size_t length);

}  // namespace gpuassay::detail
