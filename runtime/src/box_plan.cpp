#include "box_plan.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <span>

#include "array_access.hpp"
#include "rounding.hpp"

namespace gpuassay::detail {
namespace {

constexpr std::size_t from = 0;
constexpr std::size_t to = 1;
constexpr std::size_t items = 2;

constexpr std::int64_t bank_row_bytes = 128;
// The work-items that share a run of the result. With more, too many could be left over.
constexpr std::int64_t most_lanes = 64;
// Less than this in flight does not keep the memory busy.
constexpr std::int64_t fewest_box_bytes = 4096;

std::int32_t narrow(std::int64_t value) {
  return static_cast<std::int32_t>(value);
}

std::int64_t in_tile(const std::vector<RunDigit>& digits, std::int64_t number) {
  std::int64_t address = 0;
  for (const RunDigit& digit : digits) {
    address += number % digit.base.value * digit.pitch;
    number /= digit.base.value;
  }
  return address;
}

// Reads that are 2^k words apart, times an odd number, all meet different banks under swizzle k. Others are less
// regular, so each swizzle is tried on some reads of a warp. Among equals, a higher one also spreads a vector's words.
void choose_swizzle(BoxPlan& plan, std::int64_t word_size, std::int64_t pack) {
  constexpr std::array swizzles{5, 4, 3, 2, 6, 7, 1, 8, 9, 0};
  const std::int64_t banks = bank_row_bytes / word_size;
  const int bank_bits = std::countr_zero<std::uint64_t>(banks);
  const auto shift_of = [&](int k) { return std::max(k, bank_bits); };
  const auto mask_of = [&](int k) { return (1 << std::min(k, bank_bits)) - 1; };
  const Runs& runs = plan.header.runs[to];
  std::array<int, swizzles.size()> turns{};
  std::vector<std::int64_t> words;
  for (std::int64_t item = 0; item < pack; ++item) {
    words.clear();
    const std::int64_t first = item * (runs.count * runs.lanes.value / pack / banks) * banks;
    for (std::int64_t lane = first; lane < first + banks; ++lane) {
      const std::int64_t address = in_tile(plan.run_digits[to], lane / runs.lanes.value) +
                                   in_tile(plan.run_digits[items], lane % runs.lanes.value * pack + item);
      words.push_back(std::max<std::int64_t>(vector_bytes + plan.header.tile_shift + address, 0) / word_size);
    }
    std::ranges::sort(words);
    words.erase(std::unique(words.begin(), words.end()), words.end());
    for (const int k : swizzles) {
      std::array<int, 32> met{};
      for (const std::int64_t word : words) {
        ++met.at((word ^ (word >> shift_of(k) & mask_of(k))) & (banks - 1));
      }
      turns.at(k) += std::ranges::max(met);
    }
  }
  const int best = std::ranges::min(swizzles, {}, [&](int k) { return turns.at(k); });
  plan.header.swizzle_shift = shift_of(best);
  plan.header.swizzle_mask = narrow(mask_of(best) * word_size);
}

/// An array, as the boxes see it.
struct Walk {
  Walk(const Strides& signed_strides, const Array& array, const Shape& extents)
      : item_bytes(array.dtype().size()), order(extents.size()) {
    const auto start = static_cast<std::int64_t>(start_of(array));
    const Reach reached = reach(array.layout());
    in_allocation = {start + reached.first, start + reached.end};
    for (const std::int64_t stride : signed_strides) {
      strides.push_back(std::abs(stride));
    }
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t axis) { return strides[axis]; });
    for (std::int64_t bytes = item_bytes; contiguous < order.size() && strides[order[contiguous]] == bytes;) {
      bytes *= extents[order[contiguous++]];
    }
  }

  std::int64_t item_bytes;
  Reach in_allocation;
  Strides strides;  ///< Without their signs.
  std::vector<std::size_t> order;
  std::size_t contiguous = 0;  ///< So many of the fastest axes lie without gaps.
};

/// The runs of a box in one array. Each has the `whole` fastest axes, and `step` indices of the next.
struct Cut {
  std::size_t whole = 0;
  std::int64_t step = 1;
  std::int64_t length = 1;
  std::int64_t count = 1;
  std::int64_t alignment = vector_bytes;  ///< Of the start and the end of every run, in every box.
};

class Planner {
 public:
  Planner(const Axes& axes, const Array& operand, const Array& result)
      : extents_(axes.extents),
        signed_strides_(axes.strides[from]),
        walks_{Walk(axes.strides[from], operand, extents_), Walk(axes.strides[to], result, extents_)},
        sides_(extents_.size(), 1),
        word_(word_bytes(operand.dtype().size())),
        pack_(items_in_word(result.dtype().size())) {}

  /// Grows the box until the tile is full, each time for the array that has less of it in one piece.
  bool choose_sides() {
    for (const std::int64_t eighths : {16, 12, 9}) {
      for (bool grew = true; grew;) {
        const std::size_t shorter = piece_bytes(from) < piece_bytes(to) ? from : to;
        grew = grow(shorter, eighths) || grow(1 - shorter, eighths);
      }
    }
    even_out();
    const std::int64_t size = std::reduce(sides_.begin(), sides_.end(), std::int64_t{1}, std::multiplies());
    return size * std::max(walks_[from].item_bytes, walks_[to].item_bytes) >= fewest_box_bytes &&
           piece_bytes(from) >= vector_bytes && piece_bytes(to) >= vector_bytes;
  }

  BoxPlan plan() const {
    BoxPlan plan;
    const std::array cuts{cut(from), cut(to)};
    Strides pitches(sides_.size());
    lay_out_tile(cuts[from], [&](std::size_t axis, std::int64_t pitch) { pitches[axis] = pitch; });
    const std::vector<std::size_t> order = order_of_boxes();
    const auto open = std::span(order).first(std::min<std::size_t>(order.size(), 2));
    describe_boxes(order, pitches, plan);
    describe_runs(from, cuts[from], open, pitches, plan);
    for (std::size_t axis = 0; axis < sides_.size(); ++axis) {
      if (signed_strides_[axis] < 0) pitches[axis] = -pitches[axis];
    }
    describe_runs(to, cuts[to], open, pitches, plan);
    plan.header.runs[from].lanes = Divisor::of(vectors_in(cuts[from]));
    plan.header.runs[to].lanes = Divisor::of(std::max<std::int64_t>(cuts[to].length / pack_, 1));
    plan.has_loose_ends = cuts[to].alignment < pack_ * walks_[to].item_bytes;
    choose_swizzle(plan, word_, pack_);
    return plan;
  }

 private:
  std::int64_t boxes_along(std::size_t axis) const { return divide_up(extents_[axis], sides_[axis]); }

  // The indices that the last box does not have.
  std::int64_t lacking(std::size_t axis) const { return boxes_along(axis) * sides_[axis] - extents_[axis]; }

  // The array's fastest axis that the box does not have whole.
  std::optional<std::size_t> open_axis(std::size_t array) const {
    const std::vector<std::size_t>& order = walks_[array].order;
    const auto open = std::ranges::find_if(order, [&](std::size_t axis) { return sides_[axis] < extents_[axis]; });
    return open == order.end() ? std::nullopt : std::optional(*open);
  }

  std::int64_t piece_bytes(std::size_t array) const {
    const Walk& walk = walks_[array];
    std::int64_t bytes = walk.item_bytes;
    for (const std::size_t axis : std::span(walk.order).first(walk.contiguous)) {
      bytes *= sides_[axis];
      if (sides_[axis] < extents_[axis]) break;
    }
    return bytes;
  }

  // A side that is a multiple of this cuts no sector of an array for which the axis is open.
  std::int64_t unit_of(std::size_t axis) const {
    std::int64_t unit = 1;
    for (const std::size_t array : {from, to}) {
      if (open_axis(array) == axis)
        unit = std::max(unit, sector_bytes / std::gcd(sector_bytes, walks_[array].strides[axis]));
    }
    return std::min<std::int64_t>(unit, std::bit_floor<std::uint64_t>(sides_[axis]));
  }

  bool try_side(std::size_t axis, std::int64_t side) {
    std::swap(sides_[axis], side);
    const Cut loads = cut(from);
    const bool fits = loads.count <= box_threads && cut(to).count <= box_threads &&
                      lay_out_tile(loads, [](auto...) {}) <= box_tile_bytes;
    if (!fits) sides_[axis] = side;
    return fits;
  }

  bool grow(std::size_t array, std::int64_t eighths) {
    const std::optional<std::size_t> axis = open_axis(array);
    return axis &&
           try_side(*axis, std::min<std::int64_t>(extents_[*axis],
                                                  round_up(divide_up(sides_[*axis] * eighths, 8), unit_of(*axis))));
  }

  // The last box along an axis takes as long as the others, so it should be as full.
  void even_out() {
    for (std::size_t axis = 0; axis < sides_.size(); ++axis) {
      const std::int64_t even = round_up(divide_up(extents_[axis], boxes_along(axis)), unit_of(axis));
      if (even < sides_[axis]) try_side(axis, even);
    }
  }

  Cut cut(std::size_t array) const {
    const Walk& walk = walks_[array];
    const std::int64_t longest = array == to ? most_lanes * pack_ : box_tile_bytes * 2;
    Cut cut;
    std::int64_t ends = vector_bytes | walk.in_allocation.first;
    for (std::size_t place = 0; place < walk.order.size(); ++place) {
      const std::size_t axis = walk.order[place];
      const std::int64_t side = sides_[axis];
      const std::int64_t stride = walk.strides[axis];
      if (place > cut.whole || place >= walk.contiguous) {
        cut.count *= side;
        ends |= stride;
      } else if (side == extents_[axis] && cut.length * side <= longest) {
        cut.length *= side;
        ++cut.whole;
      } else {
        const std::int64_t most = longest / cut.length;
        const std::int64_t unit = pack_ / std::gcd(pack_, cut.length);
        const std::int64_t parts = divide_up(side, most < unit ? most : most / unit * unit);
        const std::int64_t even = round_up(divide_up(side, parts), unit);
        cut.step = std::min({side, most, even});
        cut.count = divide_up(side, cut.step);
        cut.length *= cut.step;
        ends |= side * stride | extents_[axis] * stride;
      }
    }
    ends |= cut.length * walk.item_bytes;
    cut.alignment = ends & -ends;
    return cut;
  }

  std::int64_t vectors_in(const Cut& loads) const {
    return divide_up(loads.length * walks_[from].item_bytes + vector_bytes - loads.alignment, vector_bytes);
  }

  // Calls `place(axis, pitch)` for each axis, and gives the bytes that the tile needs. The runs are in the result's
  // order, with room for what their vectors bring along on either side.
  template <class Place>
  std::int64_t lay_out_tile(const Cut& loads, Place place) const {
    const Walk& walk = walks_[from];
    const std::size_t inside = std::min(loads.whole + 1, walk.contiguous);
    const std::int64_t run_bytes = loads.length * walk.item_bytes;
    std::int64_t bytes = std::max(run_bytes + 2 * (vector_bytes - loads.alignment), vectors_in(loads) * vector_bytes);
    for (std::size_t axis = 0; axis < sides_.size(); ++axis) {
      if (std::ranges::count(std::span(walk.order).first(inside), axis) > 0) {
        place(axis, walk.strides[axis]);
        continue;
      }
      const std::int64_t pitch = bytes + ((walk.strides[axis] - bytes) & (word_ - 1));
      place(axis, pitch);
      bytes += pitch * (sides_[axis] - 1);
    }
    return bytes + vector_bytes + word_;
  }

  // Neighbours along an open axis share the sectors at their border. They must run at about the same time for the
  // cache to join those, so these axes come first, and of them the one with fewer boxes.
  std::vector<std::size_t> order_of_boxes() const {
    std::vector<std::size_t> order = walks_[to].order;
    const std::array open{open_axis(from), open_axis(to)};
    std::ranges::stable_sort(order, {}, [&](std::size_t axis) {
      return std::pair(boxes_along(axis) == 1, axis == open[from] || axis == open[to] ? boxes_along(axis) : INT64_MAX);
    });
    return order;
  }

  void describe_boxes(const std::vector<std::size_t>& order, const Strides& pitches, BoxPlan& plan) const {
    plan.header.end = walks_[from].in_allocation.end;
    for (std::size_t digit = 0; digit < order.size(); ++digit) {
      const std::size_t axis = order[digit];
      const std::int64_t side = sides_[axis];
      const std::int64_t stride = signed_strides_[axis];
      plan.box_digits.push_back({{side * stride, side * walks_[to].strides[axis]}, Divisor::of(boxes_along(axis))});
      plan.boxes *= boxes_along(axis);
      if (stride > 0) continue;
      plan.shift += (side - 1) * stride;
      plan.header.tile_shift += narrow((side - 1) * pitches[axis]);
      if (digit >= 2) continue;
      plan.header.last.at(digit).shift = -lacking(axis) * stride;
      plan.header.last.at(digit).tile_shift = narrow(-lacking(axis) * pitches[axis]);
    }
  }

  void describe_runs(std::size_t array, const Cut& cut, std::span<const std::size_t> open, const Strides& pitches,
                     BoxPlan& plan) const {
    const Walk& walk = walks_[array];
    Runs& runs = plan.header.runs.at(array);
    runs.count = narrow(cut.count);
    runs.length = narrow(cut.length);
    runs.room.fill(runs.length);
    for (std::size_t place = 0; place < walk.order.size(); ++place) {
      const std::size_t axis = walk.order[place];
      const std::int64_t step = place < cut.whole ? sides_[axis] : place == cut.whole ? cut.step : 1;
      if (array == to && step > 1) plan.run_digits[items].push_back({0, Divisor::of(step), narrow(pitches[axis])});
      if (place < cut.whole) continue;
      RunDigit digit{step * walk.strides[axis], Divisor::of(divide_up(sides_[axis], step)),
                     narrow(step * pitches[axis])};
      // Each index that is left along this axis allows a run so many items.
      const std::int64_t weight = cut.length / step;
      const std::size_t bound = std::ranges::find(open, axis) - open.begin();
      if (bound < open.size()) plan.header.last.at(bound).lost.at(array) = narrow(lacking(axis) * weight);
      if (bound < open.size() || place == cut.whole) {
        runs.room.at(bound) = narrow(sides_[axis] * weight);
        digit.spent.at(bound) = runs.length;
      }
      if (digit.base.value > 1) plan.run_digits.at(array).push_back(digit);
    }
  }

  const Shape& extents_;
  const Strides& signed_strides_;
  std::array<Walk, 2> walks_;
  Shape sides_;
  std::int64_t word_;
  std::int64_t pack_;
};

}  // namespace

Divisor Divisor::of(std::int64_t value) {
  const auto by = static_cast<std::uint32_t>(value);
  const std::uint32_t shift = 31 + std::bit_width(by - 1);
  return {by, static_cast<std::uint32_t>(divide_up(std::uint64_t{1} << shift, by)), shift};
}

std::vector<std::byte> BoxPlan::bytes(std::size_t rank) const {
  std::vector<std::byte> all;
  const auto append = [&](auto list, std::size_t length) {
    list.resize(length);
    const auto added = std::as_bytes(std::span(list));
    all.insert(all.end(), added.begin(), added.end());
  };
  append(std::vector{header}, 1);
  append(box_digits, rank);
  for (const std::vector<RunDigit>& digits : run_digits) {
    append(digits, rank);
  }
  return all;
}

std::optional<BoxPlan> plan_boxes(const Axes& axes, const Array& operand, const Array& result) {
  const bool is_broadcast = std::ranges::count(axes.strides[from], 0) > 0;
  if (is_broadcast || std::ranges::any_of(axes.strides[to], [](std::int64_t stride) { return stride < 0; })) return {};
  Planner planner(axes, operand, result);
  if (!planner.choose_sides()) return {};
  return planner.plan();
}

}  // namespace gpuassay::detail
