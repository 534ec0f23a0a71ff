#pragma once

// What a program may have, and how likely each thing is. With few features in one program, they meet each other often.

#include "generator/tree.hpp"
#include "gpuassay/inputs.hpp"
#include "launches/target.hpp"

namespace gpuassay::generator {

using Percent = Word;

/// Draws must happen in the same order under every compiler, so a call has at most one argument that draws, unless
/// they are in braces.
class Dice {
 public:
  explicit Dice(std::uint64_t seed, std::string_view name = "generated") : inputs_(seed, name) {}

  Word word() { return inputs_.word(); }
  Word below(Word count) { return word() % count; }
  Word between(Word least, Word most) { return least + below(most - least + 1); }
  bool chance(Percent percent) { return below(100) < percent; }
  bool coin() { return below(2) == 0; }
  template <class Choices>
  std::ranges::range_value_t<Choices> any(const Choices& choices) {
    return choices.at(below(choices.size()));
  }

 private:
  Inputs inputs_;
};

enum class Size : std::uint8_t {
  small,       // most bugs need only a few nodes, and larger programs take longer to build and to reduce
  medium,      // a few dozen statements
  large,       // hundreds, with more variables than registers
  many_groups  // a few, in a grid of hundreds of thousands of groups
};

Size size_of(std::uint64_t number);

struct Policy {
  Size size = Size::small;
  Build build = Build::usual;
  bool has_groups = false;  ///< Its work-items share local memory, and wait for each other.
  std::size_t variables = 3;
  std::size_t statements = 4;
  int expression_depth = 3;

  std::vector<const Type*> integers = {};
  std::vector<const Type*> floats = {};
  std::vector<int> widths = {};  ///< Of its vectors.
  std::vector<Word> operations = {};
  std::vector<Word> float_operations = {};
  std::vector<Word> collectives = {};
  std::vector<Kind> kinds = {};  ///< Of statements, each as often as it is to be drawn.

  // What it is furnished with.
  bool has_arrays = false;
  bool has_structs = false;
  bool has_unions = false;
  bool has_pointers = false;
  bool has_volatiles = false;
  bool has_arguments = false;
  bool has_buffers = false;
  bool has_gathers = false;
  bool has_far_offsets = false;
  bool has_constants = false;
  bool has_images = false;
  bool has_atomics = false;
  bool has_wide_atomics = false;
  bool has_pooled_atomics = false;
  bool has_prints = false;
  bool has_ids = false;  ///< And a grid of several dimensions, perhaps with an offset.
  bool has_skeletons = false;
  bool fills_memory = false;

  // Expressions.
  Percent early_leaf = 12;
  Percent leaf_operand = 33;
  Percent constant_leaf = 20;
  Percent random_constant = 25;
  Percent counter_leaf = 16;
  Percent id_leaf = 25;
  Percent memory_leaf = 45;
  Percent constant_operand = 8;
  Percent masked_operand = 8;
  Percent uniform_operand = 5;
  Percent narrowed_operands = 75;  ///< Of an operation that could overflow.
  Percent computed_distance = 25;
  Percent computed_divisor = 20;
  Percent basic_operation = 12;
  Percent other_type = 25;
  Percent float_type = 35;
  Percent vector_type = 50;
  Percent rearranged_lanes = 25;
  Percent constant_index = 35;
  Percent gathered_index = 50;
  Percent far_index = 50;
  Percent image_array = 40;

  // Statements.
  Percent jump = 25;
  Percent early_return = 4;
  Percent return_from_function = 20;
  Percent memory_target = 35;
  Percent unusual_loop = 50;
  Percent constant_bound = 33;
  Percent other_counter = 30;
  Percent kept_apart = 40;
  Percent repeated_call = 30;
  Percent cast_pointer = 35;
  Percent skeleton = 25;
  Percent dropped_barrier = 50;
};

Policy draw_policy(std::uint64_t number, const launches::Target& target, Dice& dice);

Grid draw_grid(const Policy& policy, const DeviceInfo& device, Dice& dice);

}  // namespace gpuassay::generator
