#include "generator/policy.hpp"

#include <algorithm>
#include <numeric>

#include "generator/operations.hpp"

namespace gpuassay::generator {
namespace {

using launches::Target;

// Only programs with the same options can be built together, so neighbours share them.
constexpr std::uint64_t numbers_in_block = 32;

struct Block {
  Build build = Build::usual;
  bool may_have_halves = false;  // CUDA's header for them takes as long to build as a dozen programs.
};

Block block_of(std::uint64_t number) {
  constexpr std::array<Block, 16> blocks{{{},
                                          {.may_have_halves = true},
                                          {Build::unoptimised},
                                          {Build::newest_language},
                                          {},
                                          {},
                                          {Build::oldest_language},
                                          {},
                                          {},
                                          {},
                                          {Build::middle_language}}};
  return blocks.at(number / numbers_in_block % blocks.size());
}

bool offers(const Target& target, std::string_view feature) {
  return feature.empty() ||
         (feature == opencl_only ? !target.is_cuda() : target.features.contains(std::string(feature)));
}

// Each is on in a share of the programs, and a quarter of them have none.
void choose_features(Policy& policy, Dice& dice) {
  const Percent richness = dice.any(std::array<Percent, 4>{0, 8, 14, 28});
  for (bool Policy::*feature :
       {&Policy::has_arrays, &Policy::has_structs, &Policy::has_unions, &Policy::has_pointers, &Policy::has_volatiles,
        &Policy::has_arguments, &Policy::has_buffers, &Policy::has_gathers, &Policy::has_far_offsets,
        &Policy::has_constants, &Policy::has_images, &Policy::has_atomics, &Policy::has_prints, &Policy::has_ids,
        &Policy::has_skeletons}) {
    policy.*feature = dice.chance(richness);
  }
  policy.fills_memory = dice.chance(richness / 4);
  policy.has_skeletons |= policy.size == Size::medium && dice.chance(2 * richness);
  policy.has_wide_atomics = dice.chance(25);
  for (Word count = dice.chance(richness + richness / 2) ? dice.between(1, 2) : 0; count > 0; --count) {
    policy.widths.push_back(dice.any(std::array{2, 2, 3, 3, 4, 4, 8, 16}));
  }
  for (const Type* real : {&float32, &float64, &float16}) {
    if (dice.chance(real == &float16 ? 3 * richness : richness)) policy.floats.push_back(real);
  }
  policy.kinds = {Kind::assign, Kind::assign, Kind::assign};
  for (const auto& [kind, percent] : {std::pair(Kind::branch, Percent{50}),
                                      {Kind::loop, 50},
                                      {Kind::choice, 22},
                                      {Kind::region, richness + 4},
                                      {Kind::call, richness + 10}}) {
    if (dice.chance(percent)) policy.kinds.push_back(kind);
  }
  if (policy.has_groups && dice.chance(2 * richness)) policy.collectives.resize(dice.between(1, 3));
}

void choose_size(Policy& policy, Dice& dice) {
  policy.variables = dice.between(3, 6);
  policy.statements = policy.has_groups ? dice.between(2, 4) : dice.between(4, 8);
  policy.expression_depth = policy.has_groups ? 2 : 3;
  if (policy.size == Size::large) {
    policy.variables = dice.between(40, 160);
    policy.statements = policy.has_groups ? dice.between(12, 25) : dice.between(60, 130);
    policy.expression_depth = 2;
    policy.early_return = 0;
  }
  if (policy.size != Size::many_groups) return;
  // The interpreter runs every work-item.
  policy = {.size = policy.size, .build = policy.build, .statements = 2, .expression_depth = 2, .has_ids = true};
  policy.kinds = {Kind::assign, Kind::assign, Kind::call};
  policy.id_leaf = 70;
  policy.kept_apart = 80;
}

// C++ does not let a union be read as another member.
void keep_to(const Target& target, const Block& block, Policy& policy) {
  const bool is_oldest = !target.is_cuda() && policy.build == Build::oldest_language;
  const bool is_old = is_oldest || (!target.is_cuda() && policy.build == Build::middle_language);
  std::erase_if(policy.floats, [&](const Type* real) {
    return !offers(target, target.feature_for(*real)) || (real == &float16 && !block.may_have_halves);
  });
  policy.has_unions &= !target.is_cuda();
  policy.has_images &= offers(target, "images");
  policy.has_prints &= !is_oldest;
  policy.has_wide_atomics &= offers(target, target.is_cuda() ? "" : "cl_khr_int64_extended_atomics");
  policy.has_pooled_atomics = !policy.collectives.empty() && !is_old && offers(target, "__opencl_c_subgroups");
  if (is_old) policy.collectives.clear();
}

void choose_operations(const Target& target, Policy& policy, Dice& dice) {
  std::vector<Word> idioms;
  std::vector<Word> built_ins;
  for (Word place = 0; place < operations().size(); ++place) {
    const Operation& row = operations()[place];
    if (!offers(target, row.needs) || (row.name == "popcount" && policy.build == Build::oldest_language)) continue;
    if ((row.types & of_floats) != 0) policy.float_operations.push_back(place);
    if ((row.types & of_integers) != 0) (row.needs.empty() ? idioms : built_ins).push_back(place);
  }
  const Percent built_in = built_ins.empty() ? 0 : dice.any(std::array<Percent, 3>{0, 20, 50});
  policy.operations.resize(policy.size == Size::large ? 20 : dice.between(3, 12));
  std::ranges::generate(policy.operations, [&] { return dice.any(dice.chance(built_in) ? built_ins : idioms); });
  std::vector<Word> offered;
  for (Word place = 0; place < collectives().size(); ++place) {
    if (offers(target, collectives()[place].needs)) offered.push_back(place);
  }
  if (offered.empty()) policy.collectives.clear();
  std::ranges::generate(policy.collectives, [&] { return dice.any(offered); });
}

// Moves a factor of the first size to each of the other axes.
void spread(Grid::Sizes& sizes, std::size_t dimensions, Dice& dice) {
  for (std::size_t axis = 1; axis < dimensions; ++axis) {
    const std::size_t factor = std::gcd(sizes[0], dice.any(std::array<std::size_t, 6>{1, 2, 2, 4, 6, 20}));
    sizes[0] /= factor;
    sizes.at(axis) = factor;
  }
}

}  // namespace

Size size_of(std::uint64_t number) {
  if (number % 256 == 30 || number % 256 == 159) return Size::large;
  if (number % 256 == 44) return Size::many_groups;
  return number % 8 < 2 ? Size::medium : Size::small;
}

Policy draw_policy(std::uint64_t number, const Target& target, Dice& dice) {
  const Block block = block_of(number);
  Policy policy{.size = size_of(number), .build = block.build, .has_groups = number % 2 == 1};
  if (target.is_simulator() && policy.size == Size::many_groups) policy.size = Size::small;
  choose_features(policy, dice);
  choose_size(policy, dice);
  keep_to(target, block, policy);
  policy.integers = {&int32, &uint32};
  for (Word more = dice.below(3) * 2; more > 0; --more) {
    policy.integers.push_back(dice.any(integer_types));
  }
  choose_operations(target, policy, dice);
  for (const auto& [kind, is_on] : {std::pair(Kind::point, policy.has_pointers),
                                    {Kind::copy, policy.has_structs},
                                    {Kind::atomic, policy.has_atomics},
                                    {Kind::print, policy.has_prints}}) {
    if (is_on) policy.kinds.push_back(kind);
  }
  return policy;
}

Grid draw_grid(const Policy& policy, const DeviceInfo& device, Dice& dice) {
  Grid grid;
  if (policy.size == Size::many_groups) {
    // CUDA has at most 65,535 blocks along the other axes.
    grid.groups = dice.any(
        std::to_array<Grid::Sizes>({{200'003, 1, 1}, {66'000, 2, 1}, {2, 65'535, 1}, {41, 53, 67}, {1, 2, 65'535}}));
    grid.dimensions = grid.groups[2] > 1 ? 3 : grid.groups[1] > 1 ? 2 : 1;
    return grid;
  }
  grid.local[0] = policy.has_groups
                      ? dice.any(std::array<std::size_t, 14>{2, 4, 8, 12, 16, 16, 24, 32, 32, 40, 64, 100, 128, 256})
                      : dice.any(std::array<std::size_t, 6>{16, 24, 32, 32, 32, 256});
  const bool is_slow = policy.size == Size::large || policy.fills_memory;
  if (is_slow) grid.local[0] = std::min<std::size_t>(grid.local[0], 32);
  grid.local[0] = std::min({grid.local[0], device.max_group_size, device.max_group_extent[0]});
  grid.groups[0] =
      policy.has_groups || is_slow ? (grid.local[0] < 100 ? 2 : 1) : std::max<std::size_t>(128 / grid.local[0], 1);
  if (!policy.has_ids) return grid;
  grid.dimensions = dice.between(1, 3);
  if (grid.local[0] < 32) grid.groups[0] *= 2;
  spread(grid.local, grid.dimensions, dice);
  spread(grid.groups, grid.dimensions, dice);
  const bool has_offset = dice.coin();
  for (std::size_t axis = 0; has_offset && axis < grid.dimensions; ++axis) {
    grid.offset.at(axis) = dice.any(std::array<std::size_t, 5>{0, 3, 64, 65'530, 1'000'000'007});
  }
  return grid;
}

}  // namespace gpuassay::generator
