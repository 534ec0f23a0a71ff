#pragma once

// A generated program, as a syntax tree. Any expression may stand for any other, since each is converted to the type
// that its place needs. Whether a tree's behaviour is defined is for the interpreter to say.

#include <array>
#include <optional>
#include <vector>

#include "kernel_checks/check.hpp"

namespace gpuassay::generator {

using kernel_checks::Integer;
using kernel_checks::Type;
using kernel_checks::Word;

inline constexpr const char* rule =
    "A program whose behaviour is defined gives the result that the language's rules do (OpenCL C and CUDA C++, and "
    "C99 and C++ under them).";

/// Beside each is what a node's value means, and then its children.
enum class Kind : std::uint8_t {
  constant,   // its bits
  variable,   // a Name; an index if that is an array
  query,      // a Query
  operation,  // a place in operations(); the operands
  call,       // 1 if it is not to be inlined; the result, three arguments and the function's block
  block,      // nothing; statements
  assign,     // a Name; what it gets, and an index if it is an array
  output,     // a word of the work-item's output; what it gets
  copy,       // 0 for t = s, and 1 for s = t
  lanes,      // a place in operations(), times 256, plus a swizzle of v; the four lanes of the other operand
  branch,     // nothing; a condition and two blocks
  loop,       // a Loop, times 4, plus which counter it uses; a bound and a block
  choice,     // a bit for each case that falls through; a selector and three blocks
  leave,      // a `break`
  next,       // a `continue`
  give,       // a `return`; the result, which a kernel ignores
  barrier
};

enum class Loop : std::uint8_t { counting, doubling, halving, tested_last };

/// The first of each pair is a call, and the second is a variable or a literal.
enum class Query : std::uint8_t { asked_id, kept_id, asked_size, fixed_size, last_id, group, common_input };

struct Node {
  Kind kind;
  Word value = 0;
  std::vector<Node> children = {};
  const Type* type = &kernel_checks::uint32;  ///< Of a constant, an operation or a call.

  bool is_expression() const { return kind < Kind::block; }
};

// Every kernel and function has all of these variables, and declares those that it uses.
// clang-format off
enum class Name : std::uint8_t { a, b, c, d, e, f, p, sx, sy, sz, tx, ty, tz, vx, vy, vz, vw, u, i, j, k, m, n };
// clang-format on

struct Variable {
  std::string_view text;
  std::size_t cell;    ///< Its first, among a work-item's.
  std::size_t extent;  ///< 0 for a scalar.
  std::size_t type;    ///< A place in Program::types.

  /// The cell after its last.
  constexpr std::size_t end() const { return cell + (extent == 0 ? 1 : extent); }
};

inline constexpr std::size_t chosen_types = 11;
// `u` and the counters start as 0. `m` and `n` are in local memory, with an element for each work-item.
inline constexpr auto variables = std::to_array<Variable>(
    {{"a", 0, 0, 0},     {"b", 1, 0, 1},     {"c", 2, 0, 2},    {"d", 3, 0, 3},     {"e", 4, 0, 4},
     {"f", 5, 0, 5},     {"p", 6, 4, 6},     {"s.x", 10, 0, 7}, {"s.y", 11, 2, 8},  {"s.z", 13, 0, 9},
     {"t.x", 14, 0, 7},  {"t.y", 15, 2, 8},  {"t.z", 17, 0, 9}, {"v.x", 18, 0, 11}, {"v.y", 19, 0, 11},
     {"v.z", 20, 0, 11}, {"v.w", 21, 0, 11}, {"u", 22, 0, 11},  {"i", 23, 0, 11},   {"j", 24, 0, 11},
     {"k", 25, 0, 11},   {"m", 0, 1, 10},    {"n", 0, 1, 10}});
inline constexpr std::size_t cells = 26;
inline constexpr std::size_t struct_cells = 4;

constexpr Word index_of(auto name) {
  return static_cast<Word>(name);
}
constexpr std::size_t cell_of(Name name) {
  return variables.at(index_of(name)).cell;
}
constexpr bool is_local(Word name) {
  return name >= index_of(Name::m);
}
constexpr Word counter_of(const Node& loop) {
  return index_of(Name::i) + loop.value % 4;
}

/// Each work-item has so many words. Its cell c starts as word c of its input, or of a function's arguments, in a ring.
inline constexpr std::size_t in_words = 7;
inline constexpr std::size_t out_words = 8;
inline constexpr std::size_t arguments = 3;

struct Program {
  std::uint64_t number = 0;
  std::array<const Type*, chosen_types> types = {};
  Node body = {Kind::block};
  std::size_t group_size = 0;  ///< 0 if each work-item is on its own.
  std::size_t items = 0;
  std::vector<Word> in = {};

  const Type& type_of(Word name) const {
    const std::size_t place = variables.at(name).type;
    return place < chosen_types ? *types.at(place) : kernel_checks::uint32;
  }
};

/// Calls `visit` for a node and then for all under it.
template <class Tree, class Visit>
void walk(Tree& node, const Visit& visit) {
  visit(node);
  for (auto& child : node.children) {
    walk(child, visit);
  }
}

/// The program with this number. It is the same on every machine, and its behaviour is defined.
Program generate(std::uint64_t number);

/// The words of the output, unless the program's behaviour is undefined for its input or it runs for long.
std::optional<std::vector<Word>> interpret(const Program& program);

/// The program in the target's language, with its input and the interpreter's output.
kernel_checks::Check make_check(const Program& program, const kernel_checks::Target& target);

}  // namespace gpuassay::generator
