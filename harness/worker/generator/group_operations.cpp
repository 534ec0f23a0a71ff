// What work-items do together: atomics and collectives.

#include <algorithm>

#include "generator/operations.hpp"

namespace gpuassay::generator {
namespace {

using Result = std::optional<Integer>;
using Lanes = std::span<const Result>;
using std::max, std::min;

template <class Combine>
Integer fold(Lanes lanes, Integer start, Combine combine) {
  for (const Result& lane : lanes) {
    if (lane) start = combine(start, *lane);
  }
  return start;
}

Integer sum(Lanes lanes) {
  return fold(lanes, 0, std::plus());
}

Integer least(Lanes lanes, Integer start) {
  return fold(lanes, start, [](Integer x, Integer y) { return min(x, y); });
}

Integer greatest(Lanes lanes, Integer start) {
  return fold(lanes, start, [](Integer x, Integer y) { return max(x, y); });
}

// A bit for each lane whose operand has these bits there.
Integer matching(Lanes lanes, Integer mask, Integer bits) {
  Integer result = 0;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    if (lanes[lane] && (lanes[lane].value_or(0) & mask) == bits) result |= Integer{1} << lane;
  }
  return result;
}

bool has_odd(Lanes lanes) {
  return (fold(lanes, 0, std::bit_or()) & 1) != 0;
}

Result from_lane(Lanes lanes, Integer lane) {
  return lane < lanes.size() ? lanes[static_cast<std::size_t>(lane)] : std::nullopt;
}

}  // namespace

// clang-format off
#define BECOMES(...) []([[maybe_unused]] Integer held, [[maybe_unused]] Integer x) -> Integer { return __VA_ARGS__; }

const std::vector<Atomic>& atomics() {
  static const std::vector<Atomic> all{
      {"add", 1, "add($p, $x)", "atomicAdd($p, $x)", BECOMES(held + x), false, "sub_group_reduce_add"},
      {"sub", 1, "sub($p, $x)", "atomicAdd($p, 0 - $x)", BECOMES(held - x), false, "sub_group_reduce_add"},
      {"inc", 1, "inc($p)", "atomicAdd($p, 1)", BECOMES(held + 1), false},
      {"min", 2, "min($p, $x)", "atomicMin($p, $x)", BECOMES(min(held, x)), true, "sub_group_reduce_min"},
      {"max", 3, "max($p, $x)", "atomicMax($p, $x)", BECOMES(max(held, x)), true, "sub_group_reduce_max"},
      {"and", 4, "and($p, $x)", "atomicAnd($p, $x)", BECOMES(held & x)},
      {"or", 5, "or($p, $x)", "atomicOr($p, $x)", BECOMES(held | x)},
      {"xor", 6, "xor($p, $x)", "atomicXor($p, $x)", BECOMES(held ^ x)},
      {"xchg", 0, "xchg($p, $x)", "atomicExch($p, $x)", BECOMES(x)},
      {"cmpxchg", 0, "cmpxchg($p, $x & 1, $x)", "atomicCAS($p, $x & 1, $x)", BECOMES(held == (x & 1) ? x : held)}};
  return all;
}

#define GIVES(...) [](const Collective::Operands& operands) -> Result { \
    [[maybe_unused]] const auto& [x, lane, y] = operands; [[maybe_unused]] const Integer own = x[lane].value_or(0); return __VA_ARGS__; }

const std::vector<Collective>& collectives() {
  using enum Collective::Scope;
  constexpr std::string_view groups = "__opencl_c_work_group_collective_functions";
  constexpr std::string_view sub_groups = "__opencl_c_subgroups";
  static const std::vector<Collective> all{
      {"work_group_reduce_add", work_group, "work_group_reduce_add($X)", GIVES(sum(x)), groups},
      {"work_group_reduce_min", work_group, "work_group_reduce_min($x)", GIVES(least(x, own)), groups},
      {"work_group_scan_inclusive_max", work_group, "work_group_scan_inclusive_max($x)", GIVES(greatest(x.first(lane), own)), groups},
      {"work_group_scan_exclusive_add", work_group, "work_group_scan_exclusive_add($X)", GIVES(sum(x.first(lane))), groups},
      {"work_group_any", work_group, "work_group_any((int)$x & 1) != 0", GIVES(has_odd(x)), groups},
      {"sub_group_scans", sub_group, "sub_group_scan_inclusive_add($X) - sub_group_scan_exclusive_add($X)", GIVES(own), sub_groups},
      {"sub_group_reduce_max", sub_group, "min($x, sub_group_reduce_max($x))", GIVES(own), sub_groups},
      {"sub_group_size", sub_group, "$X + sub_group_reduce_add(1u) - get_sub_group_size()", GIVES(own), sub_groups},
      {"sub_group_local_id", sub_group, "$X + sub_group_scan_exclusive_add(1u) - get_sub_group_local_id()", GIVES(own), sub_groups},
      {"sub_group_broadcast", sub_group, "$X + sub_group_broadcast($X, 0) - sub_group_reduce_add(get_sub_group_local_id() == 0 ? $X : 0)", GIVES(own), sub_groups},
      {"__shfl_sync", warp, "__shfl_sync(mask, $x, $y & 31)", GIVES(from_lane(x, y & 31)), "sm_70"},
      {"__shfl_xor_sync", warp, "__shfl_xor_sync(mask, $x, $y & 3)", GIVES(from_lane(x, lane ^ (y & 3))), "sm_70"},
      {"__shfl_up_sync", warp, "__shfl_up_sync(mask, $x, $y & 7)", GIVES(from_lane(x, lane < (y & 7) ? lane : lane - (y & 7))), "sm_70"},
      {"__shfl_down_sync", warp, "__shfl_down_sync(mask, $x, $y & 3, 4)", GIVES(from_lane(x, lane % 4 + (y & 3) < 4 ? lane + (y & 3) : lane)), "sm_70"},
      {"__ballot_sync", warp, "__ballot_sync(mask, $x & 1) & mask", GIVES(matching(x, 1, 1)), "sm_70", true},
      {"__any_sync", warp, "__any_sync(mask, $x & 1) != 0", GIVES(has_odd(x)), "sm_70", true},
      {"__match_any_sync", warp, "__match_any_sync(mask, $x)", GIVES(matching(x, -1, own)), "sm_70", true},
      {"__reduce_add_sync", warp, "__reduce_add_sync(mask, (uint)$x)", GIVES(wrap(uint32, sum(x))), "sm_80", true},
      {"__reduce_xor_sync", warp, "__reduce_xor_sync(mask, (uint)$x)", GIVES(wrap(uint32, fold(x, 0, std::bit_xor()))), "sm_80", true},
      {"__reduce_max_sync", warp, "__reduce_max_sync(mask, (int)$x)", GIVES(fold(x, INT32_MIN, [](Integer most, Integer one) { return max(most, wrap(int32, one)); })), "sm_80", true}};
  return all;
}
// clang-format on

}  // namespace gpuassay::generator
