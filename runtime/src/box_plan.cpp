#include "box_plan.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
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
// In bytes that a copy moves meanwhile, fitted to the times of several boxes for each of about 180 layouts on an H200.
constexpr double cost_of_box = 4000;
constexpr double cost_of_read_piece = 55;
constexpr double cost_of_written_piece = 30;
constexpr double cost_of_split_sectors = 150;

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

// Reads that are 2^k bytes apart, times an odd number, all meet different banks under skew k. Others are less regular,
// so each skew is tried on some reads of a warp. Among equals, a shorter one also spreads the words of vectors.
void choose_skew(BoxPlan& plan, std::int64_t word_size, std::int64_t pack) {
  constexpr std::array skews{7, 8, 9, 10, 11, 12, 13, 30};
  const std::int64_t banks = bank_row_bytes / word_size;
  const Runs& runs = plan.header.runs[to];
  std::array<int, 31> turns{};
  std::vector<std::int64_t> words;
  for (std::int64_t item = 0; item < pack; ++item) {
    words.clear();
    const std::int64_t first = item * (runs.count * runs.lanes.value / pack / banks) * banks;
    for (std::int64_t lane = first; lane < first + banks; ++lane) {
      const std::int64_t address = in_tile(plan.run_digits[to], lane / runs.lanes.value) +
                                   in_tile(plan.run_digits[items], lane % runs.lanes.value * pack + item);
      words.push_back(std::max<std::int64_t>(plan.header.tile_shift + address, 0) / word_size);
    }
    std::ranges::sort(words);
    words.erase(std::unique(words.begin(), words.end()), words.end());
    for (const int k : skews) {
      std::array<int, 32> met{};
      for (const std::int64_t word : words) {
        ++met.at((word + (word * word_size >> k)) & (banks - 1));
      }
      turns.at(k) += std::ranges::max(met);
    }
  }
  plan.header.skew_shift = std::ranges::min(skews, {}, [&](int k) { return turns.at(k); });
}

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

  /// Tries some boxes, each with about so many contiguous bytes of the result and then what fits of the operand.
  bool choose_sides() {
    Shape best;
    double least_cost = std::numeric_limits<double>::infinity();
    for (const std::int64_t written_bytes : {256, 512, 1024, 2048}) {
      std::ranges::fill(sides_, 1);
      grow(to, written_bytes);
      grow(from, box_tile_bytes);
      grow(to, std::numeric_limits<std::int32_t>::max());
      if (const double now = cost(); now < least_cost) std::tie(best, least_cost) = std::pair(sides_, now);
    }
    sides_ = best;
    return box_bytes() >= fewest_box_bytes && piece_bytes(from) >= vector_bytes && piece_bytes(to) >= vector_bytes;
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
    // Runs that have whole warps, or whole halves, meet fewer banks twice, which is worth some idle work-items.
    const std::size_t lanes = divide_up(std::max<std::int64_t>(cuts[to].length / pack_, 1), box_stores);
    plan.header.runs[to].lanes = Divisor::of(10 * lanes >= 7 * std::bit_ceil(lanes) ? std::bit_ceil(lanes) : lanes);
    plan.has_loose_ends = cuts[to].alignment < pack_ * walks_[to].item_bytes;
    plan.cost = cost();
    choose_skew(plan, word_, pack_);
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

  std::int64_t box_items() const {
    return std::reduce(sides_.begin(), sides_.end(), std::int64_t{1}, std::multiplies());
  }

  std::int64_t box_bytes() const { return box_items() * std::max(walks_[from].item_bytes, walks_[to].item_bytes); }

  // Of the pieces in the first box along the array's open axis, and in the others too if `of_all`.
  std::int64_t piece_alignment(std::size_t array, bool of_all) const {
    const Walk& walk = walks_[array];
    const std::optional<std::size_t> open = open_axis(array);
    if (!open) return cache_line_bytes;
    const std::int64_t first = walk.alignment_outside(std::ranges::find(walk.order, *open) - walk.order.begin() + 1);
    return of_all ? std::gcd(first, sides_[*open] * walk.strides[*open]) : first;
  }

  double cost() const {
    const double written = piece_alignment(to, true) < sector_bytes ? cost_of_split_sectors : cost_of_written_piece;
    return cost_of_read_piece / static_cast<double>(piece_bytes(from)) +
           written / static_cast<double>(piece_bytes(to)) + cost_of_box / static_cast<double>(box_bytes());
  }

  // The side, up to `most`, that keeps the pieces aligned and makes the last box along the axis as full as the others.
  std::int64_t evened(std::size_t axis, std::int64_t most) const {
    std::int64_t unit = 1;
    for (const std::size_t array : {from, to}) {
      const std::int64_t alignment = piece_alignment(array, false);
      if (open_axis(array) == axis) unit = std::max(unit, alignment / std::gcd(alignment, walks_[array].strides[axis]));
    }
    while (most % unit > most / 4)
      unit /= 2;
    return std::min<std::int64_t>(even_part(extents_[axis], most, unit), extents_[axis]);
  }

  bool try_side(std::size_t axis, std::int64_t side) {
    std::swap(sides_[axis], side);
    const Cut loads = cut(from);
    const bool fits = loads.count <= staging_threads && cut(to).count <= staging_threads &&
                      loads.count * vectors_in(loads) * vector_bytes <= box_tile_bytes &&
                      lay_out_tile(loads, [](auto...) {}) <= box_tile_bytes;
    if (!fits) sides_[axis] = side;
    return fits;
  }

  // Grows the box along an array's fastest axes, until it has about so many bytes in one piece or the tile is full.
  void grow(std::size_t array, std::int64_t bytes) {
    while (const std::optional<std::size_t> axis = open_axis(array)) {
      const std::int64_t before = sides_[*axis];
      const std::int64_t wanted = divide_up(bytes * before, piece_bytes(array));
      const std::int64_t room = box_tile_bytes / walks_[from].item_bytes * before / box_items();
      // An axis that is little longer is better whole.
      if (extents_[*axis] <= std::min(room, wanted + wanted / 4) && try_side(*axis, extents_[*axis])) continue;
      std::int64_t too_long = std::min({room + 1, wanted + 1, extents_[*axis]});
      for (std::int64_t side = too_long - 1; too_long - sides_[*axis] > 1 + sides_[*axis] / 32;
           side = (too_long + sides_[*axis]) / 2) {
        if (!try_side(*axis, side)) too_long = side;
      }
      if (sides_[*axis] > before) try_side(*axis, std::max(evened(*axis, sides_[*axis]), before));
      return;
    }
  }

  Cut cut(std::size_t array) const {
    const Walk& walk = walks_[array];
    const std::int64_t longest =
        array == to ? std::min(most_lanes * box_stores * pack_, staging_threads) : box_tile_bytes * 2;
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
    std::int64_t bytes = run_bytes + vector_bytes - loads.alignment;
    for (std::size_t axis = 0; axis < sides_.size(); ++axis) {
      if (std::ranges::count(std::span(walk.order).first(inside), axis) > 0) {
        place(axis, walk.strides[axis]);
        continue;
      }
      const std::int64_t pitch = bytes + ((walk.strides[axis] - bytes) & (vector_bytes - 1));
      place(axis, pitch);
      bytes += pitch * (sides_[axis] - 1);
    }
    return bytes + 2 * vector_bytes;
  }

  // Neighbours along an open axis share the sectors at their border. They must run at about the same time for the
  // cache to join those, so these axes come first, and of them the result's.
  std::vector<std::size_t> order_of_boxes() const {
    std::vector<std::size_t> order = walks_[to].order;
    std::ranges::stable_sort(order, {}, [&](std::size_t axis) {
      return std::pair(boxes_along(axis) == 1, axis != open_axis(to) && axis != open_axis(from));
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

std::vector<std::byte> BoxPlan::bytes(std::size_t rank) const {
  std::vector<std::byte> all;
  append_entries(all, std::vector{header}, 1);
  append_entries(all, box_digits, rank);
  for (const std::vector<RunDigit>& digits : run_digits) {
    append_entries(all, digits, rank);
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
