#pragma once

// What the specification leaves to a driver in a kernel, and forms of the kernel that take or use up that freedom.

#include "launch/launch.hpp"
#include "replay/source.hpp"

namespace gpuassay::replay {

struct Freedoms {
  explicit Freedoms(const launch::Launch& launch);

  std::set<std::string> names;  ///< In what the kernel needs of its source, and in its options.
  bool has_floats = false;
  bool multiplies = false;
  bool divides = false;
  bool has_inexact_calls = false;  ///< Built-ins whose error has a limit in ULPs.
  bool has_loose_calls = false;    ///< Those whose error has a limit only beside their arguments, or has none.
  bool has_atomics = false;
  bool has_sub_groups = false;  ///< The compiler chooses their size.
  bool asks_group = false;      ///< For its place in its work-group, or for that group's size.
  bool asks_device = false;     ///< Its code depends on macros that the driver defines.
  bool filters = false;         ///< Images, linearly.
  bool may_pad = false;         ///< A struct of it may have bytes that belong to no member.
  bool picks_zeros = false;     ///< The sign of a zero may be either.
  bool picks_for_nan = false;   ///< A call's result is undefined for a NaN or an infinity.
  bool is_relaxed = false;      ///< Its options allow fast and loose arithmetic.

  bool has(const std::string& name) const { return names.contains(name); }
  bool has_start(const std::string& start) const;
};

/// With no contraction, no relaxed options, and precise built-ins for native ones. Two sound drivers can then differ
/// only by the error of built-ins, and of division unless that is made exact.
launch::Launch strict(launch::Launch launch, bool has_exact_division);

inline constexpr int nudge_ways = 4;
/// With the result of each inexact built-in moved by `scale` times what two sound drivers may differ by: up, down, or
/// in the other ways by one of its own bits.
launch::Launch nudged(launch::Launch launch, int way, int scale = 1);

inline constexpr int shake_ways = 3;
/// With each float of its inputs moved by two ULPs, up or down. That does to its results what other roundings would.
launch::Launch shaken(launch::Launch launch, int way);

/// With its work-items and groups numbered backwards, so that a driver runs them in another order. Nothing if the
/// kernel could tell.
std::optional<launch::Launch> mirrored(launch::Launch launch, const Freedoms& freedoms);

/// With each barrier ordering both local and global memory.
launch::Launch fenced(launch::Launch launch);

launch::Launch with_options(launch::Launch launch, const std::string& options);

/// The text of a file that the build embedded, by its name.
std::string_view embedded(std::string_view name);

}  // namespace gpuassay::replay
