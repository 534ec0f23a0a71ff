#pragma once

// How ga_boxes cuts an array into boxes, and where a box lies in its tile. The structs are the kernel's own.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "divisor.hpp"
#include "walk.hpp"

namespace gpuassay::detail {

/// With its skew and the kernel's tables, this is within `staging_bytes`.
inline constexpr std::int64_t box_tile_bytes = std::int64_t{32} * 1024;

/// The words of a run that one work-item writes.
inline constexpr std::int64_t box_stores = 2;

/// One digit of a work-group's number. The first two are for the open axes, along which the last box can be short.
struct BoxDigit {
  std::array<std::int64_t, 2> stride{};  ///< In the operand and the result.
  Divisor base;
  std::int32_t unused = 0;
};

/// One digit of the number of a run, or of an item in one. A run is a part of a box that is contiguous in one array.
struct RunDigit {
  std::int64_t stride = 0;
  Divisor base;                         ///< 1 ends the list.
  std::int32_t pitch = 0;               ///< Its stride in the tile.
  std::array<std::int32_t, 3> spent{};  ///< What each step takes of `Runs::room`.
  std::int32_t unused = 0;
};

/// How the last box along an open axis differs.
struct LastBox {
  std::int64_t shift = 0;              ///< Adds to `BoxPlan::shift`.
  std::int32_t tile_shift = 0;         ///< Adds to `BoxHeader::tile_shift`.
  std::array<std::int32_t, 2> lost{};  ///< Of that axis's room, in the operand and the result.
  std::int32_t unused = 0;
};

struct Runs {
  Divisor lanes;  ///< The work-items that share a run.
  std::int32_t count = 1;
  std::int32_t length = 1;  ///< In items.
  /// Bounds on a run's length: by each open axis, and by the axis at which runs end.
  std::array<std::int32_t, 3> room{};
};

struct BoxHeader {
  std::int64_t end = 0;      ///< Of the operand, in its allocation.
  std::array<Runs, 2> runs;  ///< Of the operand and the result.
  std::array<LastBox, 2> last;
  /// Where a box's first element is in the tile. The tile has the operand's order, so reversed axes are backwards.
  std::int32_t tile_shift = 0;
  /// The tile leaves out a word after every 2^skew_shift bytes, which spreads a warp's reads over the banks.
  std::int32_t skew_shift = 0;
};

struct BoxPlan {
  BoxHeader header;
  std::vector<BoxDigit> box_digits;
  /// For the operand's runs, the result's runs, and the items in one of those.
  std::array<std::vector<RunDigit>, 3> run_digits;
  std::int64_t shift = 0;       ///< From a box's first element of the operand to the one with the least address.
  bool has_loose_ends = false;  ///< Some run of the result starts or ends inside a word.
  std::size_t boxes = 1;
  double cost = 0;  ///< About the time beyond a copy's, as a fraction of it.

  /// The contents of a GaBoxes whose lists have `rank` digits.
  std::vector<std::byte> bytes(std::size_t rank) const;
};

/// `axes` has the operand's strides and then the result's, in the result's order. There is no plan if the runs would be
/// too short to pay.
std::optional<BoxPlan> plan_boxes(const Axes& axes, const Array& operand, const Array& result);

}  // namespace gpuassay::detail
