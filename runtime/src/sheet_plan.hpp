#pragma once

// How ga_sheets cuts an array into sheets. The structs are the kernel's own, and their pairs are along and across.

#include <array>
#include <optional>

#include "divisor.hpp"
#include "walk.hpp"

namespace gpuassay::detail {

/// The items of the largest sheet, along and across.
std::array<std::int64_t, 2> largest_sheet(std::int64_t operand_item_bytes, std::int64_t result_item_bytes);

struct SheetDigit {
  std::array<std::int64_t, 2> stride{};  ///< In the operand and the result.
  Divisor base;                          ///< 1 ends the list.
  std::int32_t unused = 0;
};

/// The digits of a work-group's number are `abreast`, `sheets`, and then the outer axes.
struct SheetHeader {
  std::int64_t end = 0;           ///< Of the operand, in its allocation.
  Divisor abreast;                ///< So many sheets that are neighbours across follow each other.
  std::array<Divisor, 2> sheets;  ///< Across, it counts sets of those.
  std::array<std::int32_t, 2> extent{};
  std::array<std::int32_t, 2> side{};
  std::int32_t more_rows = 0;  ///< What a sheet's last sectors can have beyond it.
  std::int32_t has_ends = 0;   ///< A stretch along can start or end inside a sector.
  std::int32_t first_across = 0;
  std::int32_t first_outer = 0;
  std::int32_t next = -1;        ///< The digit, if any, along which such stretches follow each other without a gap.
  std::int64_t next_stride = 0;  ///< Of that digit, in the operand.
};

struct SheetPlan {
  SheetHeader header;
  std::vector<SheetDigit> digits;  ///< Those along, those across, and the outer ones.
  std::size_t sheets = 1;
  double cost = 0;  ///< About the time beyond a copy's, as a fraction of it.

  /// The contents of a GaSheets with `rank` digits.
  std::vector<std::byte> bytes(std::size_t rank) const;
};

/// `axes` has the operand's strides and then the result's. There is no plan unless both have enough fast axes of their
/// own to fill much of a sheet.
std::optional<SheetPlan> plan_sheets(const Axes& axes, const Array& operand, const Array& result);

}  // namespace gpuassay::detail
