// Copies and scans of arrays that are large enough for tiles, in layouts that are drawn at random.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "test_device.hpp"

namespace gpuassay {
namespace {

/// A view of memory of its own, and the bytes that all of that memory should have.
struct Mirrored {
  Array whole;
  Array view;
  std::vector<std::uint8_t> bytes;
};

// The offset in bytes of each element, in C order.
std::vector<std::int64_t> offsets_of(const Array& view) {
  std::vector offsets{static_cast<std::int64_t>(view.offset())};
  for (std::size_t axis = 0; axis < view.shape().size(); ++axis) {
    std::vector<std::int64_t> longer;
    for (const std::int64_t offset : offsets) {
      for (std::int64_t index = 0; index < view.shape()[axis]; ++index) {
        longer.push_back(offset + index * view.layout().strides()[axis]);
      }
    }
    offsets = std::move(longer);
  }
  return offsets;
}

class Layouts : public OnDevice, public testing::WithParamInterface<std::pair<int, int>> {
 protected:
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(random_() % (most - least + 1));
  }

  Shape draw_shape() {
    Shape shape(between(1, 6));
    std::int64_t rest = between(70000, 140000);
    for (std::int64_t& extent : std::span(shape).subspan(1)) {
      const std::int64_t lowest = std::int64_t{1} << between(1, 14 / std::ssize(shape) + 1);
      extent = std::min(between(0, 1) == 0 ? lowest : between(lowest, 2 * lowest), rest);
      rest = (rest + extent - 1) / extent;
    }
    shape[0] = rest;
    std::ranges::shuffle(shape, random_);
    return shape;
  }

  // Two axes that are long enough for sheets, and perhaps two short ones.
  Shape draw_broad_shape() {
    Shape shape{between(100, 600), between(1, 3), between(1, 2)};
    shape.push_back(between(70000, 140000) / shape[0] / shape[1] / shape[2]);
    if (between(0, 2) == 0) shape[0] = (shape[0] + 31) / 32 * 32;
    return shape;
  }

  // Its axes are in any order. One view in two also has gaps and reversed axes, and starts off alignment.
  Mirrored draw_view(const Context& context, const Shape& shape, std::int64_t item_bytes, bool may_reverse) {
    const bool is_regular = between(0, 1) == 0;
    const auto now_and_then = [&](std::int64_t most) { return is_regular || between(0, 3) > 0 ? 0 : between(1, most); };
    std::vector<std::size_t> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    Strides strides(shape.size());
    std::int64_t start = is_regular ? 0 : between(0, 16) * item_bytes;
    std::int64_t end = start + item_bytes;
    std::int64_t stride = (1 + now_and_then(1) * now_and_then(1)) * item_bytes;
    for (const std::size_t axis : order) {
      const std::int64_t length = stride * (shape[axis] - 1);
      const bool is_reversed = may_reverse && now_and_then(1) > 0;
      strides[axis] = is_reversed ? -stride : stride;
      start += is_reversed ? length : 0;
      end += length;
      stride += length + now_and_then(3) * item_bytes;
    }
    std::vector<std::uint8_t> bytes(end);
    std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random_()); });
    const Array whole = context.array(bytes);
    const Layout layout(Dtype::number(Dtype::Kind::unsigned_integer, item_bytes), shape, strides);
    return {whole, Array(whole.buffer(), layout, start), std::move(bytes)};
  }

 private:
  // --gtest_random_seed gives other layouts.
  std::mt19937_64 random_{100UL * GTEST_FLAG_GET(random_seed) + 10UL * GetParam().first + GetParam().second};
};

TEST_P(Layouts, EachElementArrivesAndNothingElseChanges) {
  const auto [from_bytes, to_bytes] = GetParam();
  const Context context = plain_context();
  for (int round = 0; round < 100; ++round) {
    const Shape shape = round < 60 ? draw_shape() : draw_broad_shape();
    const Mirrored from = draw_view(context, shape, from_bytes, round < 60);
    Mirrored to = draw_view(context, shape, to_bytes, round % 8 == 0);
    to.view.assign(from.view);
    const std::vector<std::int64_t> targets = offsets_of(to.view);
    for (std::size_t index = 0; const std::int64_t source : offsets_of(from.view)) {
      std::uint64_t value = 0;
      std::memcpy(&value, &from.bytes[source], from_bytes);
      std::memcpy(&to.bytes[targets[index++]], &value, to_bytes);
    }
    ASSERT_TRUE(to.whole.get<std::uint8_t>() == to.bytes)
        << "shape " << testing::PrintToString(shape) << " from " << from.view.offset() << " + "
        << testing::PrintToString(from.view.layout().strides()) << " to " << to.view.offset() << " + "
        << testing::PrintToString(to.view.layout().strides());
  }
}

// The lines of each axis, in turn, are few or many, short or long, and side by side or one after the other.
class LinesOfLayouts : public Layouts {};

TEST_P(LinesOfLayouts, EachIsScannedAndReducedByItself) {
  const Context context = plain_context();
  for (int round = 0; round < 24; ++round) {
    const Shape shape = round % 2 == 0 ? draw_shape() : draw_broad_shape();
    const Mirrored from = draw_view(context, shape, 4, true);
    const std::vector<std::uint32_t> items = from.view.get<std::uint32_t>();
    std::size_t inner = items.size();
    for (int axis = 0; std::cmp_less(axis, shape.size()); ++axis) {
      const std::size_t length = shape[axis];
      inner /= length;
      std::vector<std::uint32_t> sums = items;
      std::vector<std::uint32_t> totals;
      for (std::size_t index = 0; index < sums.size(); ++index) {
        if (index / inner % length > 0) sums[index] += sums[index - inner];
        if (index / inner % length == length - 1) totals.push_back(sums[index]);
      }
      SCOPED_TRACE(testing::Message() << "axis " << axis << " of " << testing::PrintToString(shape) << " by "
                                      << testing::PrintToString(from.view.layout().strides()));
      ASSERT_TRUE(inclusive_scan(from.view, {}, {.axis = axis}).get<std::uint32_t>() == sums);
      ASSERT_TRUE(inclusive_scan(from.view.copy(), {}, {.axis = axis}).get<std::uint32_t>() == sums);
      ASSERT_TRUE(reduce(from.view, {}, {.axis = axis}).get<std::uint32_t>() == totals);
    }
  }
}

using NarrowLayouts = OnDevice;

TEST_F(NarrowLayouts, NegativeResultsKeepToTheirOwnBytes) {
  constexpr int side = 259;
  std::vector<std::int8_t> host(std::size_t{side} * side);
  std::vector<std::int16_t> expected(host.size());
  for (int index = 0; index < side * side; ++index) {
    host[index] = static_cast<std::int8_t>(index % 251 - 125);
    expected[index % side * side + index / side] = static_cast<std::int16_t>(-3 * (index % 251 - 125));
  }
  const Context context = plain_context();
  const Array columns = context.array(host).reshape({side, side}).transpose();
  const Array out = context.empty(Dtype::of<std::int16_t>(), {side, side});
  elementwise("a * k", {{"a", columns}, {"k", -3}}, {.out = out});
  EXPECT_TRUE(out.get<std::int16_t>() == expected);
}

INSTANTIATE_TEST_SUITE_P(ItemBytes, Layouts,
                         testing::Values(std::pair(1, 1), std::pair(2, 2), std::pair(4, 4), std::pair(8, 8),
                                         std::pair(1, 8), std::pair(8, 1)));
INSTANTIATE_TEST_SUITE_P(ItemBytes, LinesOfLayouts, testing::Values(std::pair(4, 4)));

}  // namespace
}  // namespace gpuassay
