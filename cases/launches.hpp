#pragma once

// What the kernels in basic.cl should give, for the runtime's cases and the raw ones alike.

#include <array>

#include "vocabulary.hpp"

namespace gpuassay::cases {

/// A launch of `locate` with sizes that are no powers of two.
struct Located {
  Shape global;
  Shape local;

  explicit Located(std::int64_t dimensions) : global{30, 6, 10}, local{5, 3, 2} {
    global.resize(dimensions);
    local.resize(dimensions);
  }

  HostArray expected() const {
    const std::int64_t count = Layout(int32, global).size();
    return tabulate(int32, 2 * count, [&](std::int64_t index) {
      std::int64_t place = index / 2;
      if (index % 2 == 0) return place;
      std::int64_t in_group = 0;
      std::int64_t step = 1;
      for (std::size_t axis = 0; axis < global.size(); ++axis) {
        in_group += place % global[axis] % local[axis] * step;
        step *= local[axis];
        place /= global[axis];
      }
      return in_group;
    });
  }
};

/// What `invert` makes of `whole` with 1024 work-items, given the bytes from `start`.
inline HostArray inverted(HostArray whole, std::size_t start) {
  for (std::byte& byte : whole.bytes().subspan(start, 1024)) {
    byte = ~byte;
  }
  return whole;
}

/// What `look_up` gives for 1024 work-items.
inline HostArray looked_up(const HostArray& table, const std::array<int, 4>& primes = {2, 3, 5, 7}) {
  return tabulate(int32, 1024, [&](std::int64_t index) {
    return table.get(table.size() - 1 - index % table.size()) * primes[index % 4];
  });
}

/// The items with each row reversed.
inline HostArray reversed_rows(const HostArray& items) {
  return reference::View(items.shape()).slice({.step = -1}, items.shape().size() - 1).read(items);
}

/// What `count_by_remainder` gives for 1024 work-items.
inline HostArray counts_by_remainder() {
  return HostArray::of(int32, {147, 147, 146, 146, 146, 146, 146});
}

/// The struct of named_types.cl, which ends in padding.
struct Record {
  std::int64_t wide;
  std::int32_t middle;
  std::uint8_t narrow;
};

}  // namespace gpuassay::cases
