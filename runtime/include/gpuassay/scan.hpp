#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpuassay/array.hpp"

namespace gpuassay {

/// An associative operator as source text. It need not commute.
struct Operator {
  std::string expression = "a + b";  ///< In terms of `a`, the earlier operand, and `b`.
  /// Starts an exclusive scan, each of its segments, or a reduction. Without one, a reduction combines its items
  /// alone. Where one is needed even so, it is that of `*`, `&` or `&&` for just those operators, and otherwise zero.
  std::string identity = {};
  std::string preamble = {};  ///< Functions and macros that the two use.
};

/// The ways to run a scan. All keep the operands' order, and all end.
enum class ScanPath : std::uint8_t {
  automatic,
  single_pass,        ///< NVIDIA GPUs: each element is read once.
  single_pass_basic,  ///< The same without instructions that cards before Ampere lack.
  cpu_serial,         ///< One thread with wide vectors.
  cpu_chunked,        ///< The same on every core, reading twice.
  portable,           ///< Any device: no work-group waits for another.
};

struct ScanOptions {
  std::optional<Array> out = {};    ///< Where the result goes. It may be the input, or overlap it.
  std::optional<Dtype> dtype = {};  ///< The type to compute in. By default `out`'s, else the input's.
  std::optional<Array> heads = {};  ///< One-byte flags: a segment starts at each that is not zero.
  ScanPath path = ScanPath::automatic;
  std::optional<int> axis = {};  ///< Each line along it is scanned by itself. A negative one counts from the last.
};

struct ReduceOptions {
  std::optional<Dtype> dtype = {};  ///< The type to compute in. By default the input's.
  ScanPath path = ScanPath::automatic;
  std::optional<int> axis = {};  ///< Each line along it has its own total, and the result lacks this axis.
};

/// Item i combines items 0 to i, taken in C order or along an axis. The result has the input's shape.
GPUASSAY_API Array inclusive_scan(const Array& input, const Operator& op = {}, const ScanOptions& options = {});
/// Item i combines the identity with items 0 to i - 1.
GPUASSAY_API Array exclusive_scan(const Array& input, const Operator& op = {}, const ScanOptions& options = {});
/// Combines the identity, if there is one, with all items. Without an axis, the result is a 0-d array.
GPUASSAY_API Array reduce(const Array& input, const Operator& op = {}, const ReduceOptions& options = {});

/// The paths that a device can run, with the one that `automatic` takes first.
GPUASSAY_API std::vector<ScanPath> scan_paths(const DeviceInfo& device);
/// The fewest elements that one work-group takes on a path. Results never depend on it; tests aim at it.
GPUASSAY_API std::int64_t scan_tile_size(const DeviceInfo& device, const Dtype& dtype, ScanPath path);

GPUASSAY_API std::string_view to_string(ScanPath path);
/// The path that `to_string` calls `name`.
GPUASSAY_API ScanPath scan_path_named(std::string_view name);

}  // namespace gpuassay
