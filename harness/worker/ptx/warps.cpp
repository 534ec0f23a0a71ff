// Instructions across a warp. Each names all of its lanes.

#include <algorithm>

#include "ptx/forms.hpp"

namespace gpuassay::ptx {
namespace {

enum class Shuffle : std::uint8_t { up, down, butterfly, index };

constexpr Word all_lanes = low_bits(warp_size);

Form& across_warp(Form& form, const std::string& pattern, int architecture = 50) {
  form.effect = Effect::across_warp;
  form.pattern = pattern + ", 0xffffffff";
  form.architecture = architecture;
  return form;
}

Out shuffle(Shuffle mode, const In& x) {
  const auto lane = static_cast<int>(x.lane());
  const auto step = static_cast<int>(x.b % warp_size);
  const auto segment = static_cast<int>((x.c >> 8) % warp_size);
  const int bound = (lane & segment) | (static_cast<int>(x.c % warp_size) & ~segment);
  const std::array sources{lane - step, lane + step, lane ^ step, (lane & segment) | (step & ~segment)};
  const int source = sources.at(static_cast<std::size_t>(mode));
  const bool is_inside = mode == Shuffle::up ? source >= bound : source <= bound;
  return {x.of_lane(is_inside ? source : lane).a, is_inside};
}

Word lanes_with(const In& x, Word value) {
  Word lanes = 0;
  for (std::size_t lane = 0; lane < warp_size; ++lane) {
    lanes |= Word{x.of_lane(lane).a == value} << lane;
  }
  return lanes;
}

void add_reduction(Table& table, const std::string& suffixes, const Type& type, Integer (*combine)(Integer, Integer)) {
  const auto compute = [&type, combine](const In& x) {
    Integer total = type.integer(x.of_lane(0).a);
    for (std::size_t lane = 1; lane < warp_size; ++lane) {
      total = combine(total, type.integer(x.of_lane(lane).a));
    }
    return total;
  };
  across_warp(table.add("redux", "sync." + suffixes, 32, {b32}, {held32}, compute), "$, $", 80);
}

void add_votes(Table& table, const std::string& negation) {
  const auto ayes = [wanted = Word{negation.empty()}](const In& x) { return lanes_with(x, wanted); };
  const auto add = [&](const char* suffixes, Slot result, std::function<Out(const In&)> compute) {
    across_warp(table.add("vote", suffixes, 32, {result}, {truth}, std::move(compute)), "$, " + negation + "$");
  };
  add("sync.ballot.b32", b32, ayes);
  add("sync.all.pred", truth, [=](const In& x) { return ayes(x) == all_lanes; });
  add("sync.any.pred", truth, [=](const In& x) { return ayes(x) != 0; });
  add("sync.uni.pred", truth, [=](const In& x) { return ayes(x) == 0 || ayes(x) == all_lanes; });
}

}  // namespace

void add_warp_forms(Table& table) {
  const std::vector<Slot> sources{held32, {Bank::b32, Role::position}, {Bank::b32, Role::segment}};
  for (const auto& [name, mode] : {std::pair{"sync.up.b32", Shuffle::up},
                                   {"sync.down.b32", Shuffle::down},
                                   {"sync.bfly.b32", Shuffle::butterfly},
                                   {"sync.idx.b32", Shuffle::index}}) {
    across_warp(table.add("shfl", name, 32, {b32}, sources, std::bind_front(shuffle, mode)), "$, $, $, $");
    across_warp(table.add("shfl", name, 32, {b32, truth}, sources, std::bind_front(shuffle, mode)), "$|$, $, $, $");
  }
  add_votes(table, "");
  add_votes(table, "!");
  for (const Type* type : {&uint32, &uint64}) {
    const Slot own{slot_of(*type).bank, Role::held};
    const auto any = [](const In& x) { return lanes_with(x, x.a); };
    const auto all = [=](const In& x) { return any(x) == all_lanes ? Out(all_lanes, 1) : Out(0, 0); };
    across_warp(table.add("match", "any.sync." + bits_suffix(*type), 32, {b32}, {own}, any), "$, $", 70);
    across_warp(table.add("match", "all.sync." + bits_suffix(*type), 32, {b32, truth}, {own}, all), "$|$, $", 70);
  }
  for (const Type* type : {&int32, &uint32}) {
    add_reduction(table, "add." + suffix_of(*type), *type, [](Integer a, Integer b) { return a + b; });
    add_reduction(table, "min." + suffix_of(*type), *type, [](Integer a, Integer b) { return std::min(a, b); });
    add_reduction(table, "max." + suffix_of(*type), *type, [](Integer a, Integer b) { return std::max(a, b); });
  }
  add_reduction(table, "and.b32", uint32, [](Integer a, Integer b) { return a & b; });
  add_reduction(table, "or.b32", uint32, [](Integer a, Integer b) { return a | b; });
  add_reduction(table, "xor.b32", uint32, [](Integer a, Integer b) { return a ^ b; });
}

}  // namespace gpuassay::ptx
