#pragma once

// A generated program: a table of symbols, and functions whose bodies are trees of typed nodes. Any expression may
// stand for any other, since each is converted to the type that its place needs. Whether a program's behaviour is
// defined is for the interpreter to say.

#include <array>
#include <functional>
#include <set>
#include <vector>

#include "launch/launch.hpp"

namespace gpuassay::generator {

using namespace numbers;

inline constexpr const char* rule =
    "A program whose behaviour is defined gives the result that the language's rules do (OpenCL C and CUDA C++, and "
    "C99 and C++ under them).";

inline constexpr int widest = 16;

/// A scalar or a vector. A float holds only whole numbers, for which its arithmetic is exact.
struct ValueType {
  const Type* scalar = &uint32;
  int width = 1;

  bool operator==(const ValueType&) const = default;
  bool is_vector() const { return width > 1; }
  std::size_t lane_bytes() const { return scalar->bits / 8; }
  std::size_t stored_lanes() const { return width == 3 ? 4 : width; }
  std::size_t bytes() const { return lane_bytes() * stored_lanes(); }
};

/// The low bits of a value, as this type reads them.
inline Integer wrap(const Type& type, Integer value) {
  const int spare = 64 - type.bits;
  const Word high = static_cast<Word>(value) << spare;
  return type.is_signed ? Integer{static_cast<std::int64_t>(high) >> spare} : Integer{high >> spare};
}

/// Whether a float holds every value of another type.
inline bool holds_all(const Type& real, const Type& other) {
  return (other.is_float() ? other.digits : other.bits) <= real.digits;
}

/// The integer through which any other value is converted to this float.
inline const Type& carrier_of(const Type& real) {
  return real.bits == 16 ? int8 : real.bits == 32 ? int16 : int32;
}

inline Integer convert(const Type& from, const Type& to, Integer value) {
  if (!to.is_float()) return wrap(to, value);
  return holds_all(to, from) ? value : wrap(carrier_of(to), value);
}

/// A place in Program::symbols.
using SymbolId = std::size_t;
inline constexpr SymbolId no_symbol = SIZE_MAX;

/// `own` is private memory, and `argument` is a kernel's parameter that is passed by value.
enum class Space : std::uint8_t { own, local, global, constant, argument, image };

/// What drawn code may do with a symbol.
enum class Use : std::uint8_t {
  variable,  // read and write it
  uniform,   // read it, and give it one value in a whole group
  input,     // read it
  bins,      // change it atomically
  texture,   // sample it
  canvas,    // write it
  record,    // copy it: it is a struct or a union
  result,    // nothing: the kernel leaves its variables there
  reserved   // nothing: it belongs to a loop, a skeleton or a declaration
};

/// A variable, an array, a buffer, an image or a pointer.
struct Symbol {
  std::string name = {};
  ValueType type = {};       ///< Of one element.
  Space space = Space::own;  ///< For a pointer, that of what it points to.
  Use use = Use::variable;
  std::size_t extent = 0;  ///< Its elements, or 0 for a single value. For a pointer, how many may be reached from it.
  std::size_t share = 0;   ///< If each work-item has so many elements to itself.
  SymbolId order = no_symbol;  ///< A buffer that says which share that is.
  bool is_pointer = false;
  bool is_parameter = false;  ///< Of the kernel.
  bool is_read_only = false;
  bool is_volatile = false;
  bool is_restricted = false;
  bool is_union = false;
  bool has_border = false;  ///< An image reads as zeros outside, and not as its edge.
  bool is_layered = false;  ///< An image is an array, along its last axis.
  std::vector<SymbolId> members = {};
  SymbolId record = no_symbol;  ///< Of which it is a member.
  SymbolId twin = no_symbol;    ///< An earlier record of its type.
  launch::Extent image = {};
  std::vector<Word> data = {};  ///< The first value of each lane, if the launch or the source gives them.

  std::size_t elements() const { return std::max<std::size_t>(extent, 1); }
  std::size_t bytes() const { return elements() * type.bytes(); }
  bool is_plain_variable() const {
    return space == Space::own && extent == 0 && members.empty() && record == no_symbol && !is_pointer;
  }
};

/// Beside each is what a node's value means, and then its children. A place is an element, some lanes, or a swizzle
/// of an element.
enum class Kind : std::uint8_t {
  constant,    // its bits, for every lane
  element,     // nothing; an index, if the symbol has an extent
  lanes,       // nothing; an index. It is a vector of the scalars from there on, as with vload.
  query,       // see query_of
  slot,        // how many elements each work-item has; whose share, and which element of it
  operation,   // a place in operations(); the operands
  swizzle,     // four bits for each lane, which say where it comes from; a vector
  compose,     // nothing; scalars and vectors, whose lanes follow each other
  texel,       // nothing; a coordinate for each axis
  address,     // nothing; an index, if the symbol has an extent
  field,       // a place in Program::formats; what is printed
  block,       // nothing; statements
  declare,     // nothing; the symbol's first values, if it has any. They come first in a function.
  assign,      // nothing; a place and what it gets
  point,       // nothing; the address that the symbol gets
  copy,        // nothing; two records, of which the first gets the second
  call,        // a place in Program::functions; a place for the result, and the arguments
  atomic,      // a place in atomics(); an element and an operand
  pooled,      // the same, but each sub-group combines its operands first
  fetch,       // the same, after a place for what the element held
  collective,  // a place in collectives(); a place for the result, two operands, and whether a work-item takes part
  print,       // nothing; fields
  branch,      // nothing; a condition and two blocks
  loop,        // a Loop; the start, the bound and the step of the symbol, and a block
  choice,      // a bit for each case that falls through; a selector and blocks, of which the last is the default
  region,      // a label; the block that it follows
  jump,        // a label
  leave,       // a `break`
  next,        // a `continue`
  give,        // a `return`; the result, unless it is the kernel's
  barrier      // 1 if it orders global memory too
};

/// `jumping` is made of a label and a `goto`, and so is not what a `break` in it leaves.
enum class Loop : std::uint8_t { rising, unrolled, falling, doubling, halving, tested_last, jumping };

/// The last two count work-items along all axes, from 0: in the grid, and in the group.
enum class Query : std::uint8_t {
  global_id,
  local_id,
  group_id,
  global_size,
  local_size,
  groups,
  offset,
  dimensions,
  fixed_size,
  last_own,
  id,
  own
};

struct Node {
  Kind kind;
  Word value = 0;
  std::vector<Node> children = {};
  ValueType type = {};
  SymbolId symbol = no_symbol;
  bool is_mended = false;  ///< Its operands have been changed, since it was undefined.

  bool is_expression() const { return kind < Kind::address; }
  /// How many of its first children are places.
  std::size_t places() const;
};
using Nodes = std::vector<Node>;

constexpr Word index_of(auto enumerator) {
  return static_cast<Word>(enumerator);
}
constexpr Word query_of(Query asked, Word axis = 0) {
  return 3 * index_of(asked) + axis;
}
inline Query asked_by(const Node& query) {
  return static_cast<Query>(query.value / 3);
}
inline std::size_t axis_of(const Node& query) {
  return query.value % 3;
}
/// The lane of its child that a lane of a swizzle is.
inline int source_of(const Node& swizzle, int lane) {
  return static_cast<int>(swizzle.value >> 4 * lane & 15) % swizzle.children[0].type.width;
}
/// The type in which an index, a condition or a selector is taken.
inline const Type& whole_type_of(const Node& node) {
  return node.type.scalar->is_float() ? int32 : *node.type.scalar;
}

struct Function {
  Node body = {Kind::block};
  std::vector<SymbolId> parameters = {};
  ValueType result = {};
  bool is_kept_apart = false;  ///< It is not to be inlined.
};

struct Grid {
  using Sizes = std::array<std::size_t, 3>;

  std::size_t dimensions = 1;
  Sizes local = {1, 1, 1};
  Sizes groups = {1, 1, 1};
  Sizes offset = {};

  std::size_t global(std::size_t axis) const { return local.at(axis) * groups.at(axis); }
  std::size_t group_size() const { return local[0] * local[1] * local[2]; }
  std::size_t group_count() const { return groups[0] * groups[1] * groups[2]; }
  std::size_t items() const { return group_size() * group_count(); }
};

/// The versions are of OpenCL C: 1.1, 1.2 and the newest. For CUDA they are C++14, 17 and 20.
enum class Build : std::uint8_t { usual, unoptimised, oldest_language, middle_language, newest_language };

struct Program {
  /// Every program has these symbols. Its variables start from the first, and end in the second.
  static constexpr SymbolId in = 0;
  static constexpr SymbolId out = 1;

  std::uint64_t number = 0;
  std::vector<Symbol> symbols = {};
  std::vector<Function> functions = {{}};  ///< The kernel comes first, and each calls only later ones.
  Grid grid = {};
  Build build = Build::usual;
  std::vector<std::string> formats = {};  ///< Conversions of printf, without % and the length, such as "+08d".
  std::set<std::string> skeletons = {};   ///< Those that it was drawn with.

  Node element(SymbolId symbol, Nodes index = {}) const {
    return {Kind::element, 0, std::move(index), symbols.at(symbol).type, symbol};
  }
  /// The type in which a loop's counter is compared with its bound.
  const Type& bound_type(const Node& loop) const;
  /// What the values of a declaration are converted to, in their order.
  std::vector<SymbolId> initialised_by(SymbolId declared) const;
};

Node constant(Word value, const Type* type = &uint32);
Node query(Query asked, Word axis = 0, const Type* type = &uint32);
Node block(Nodes statements);
Node assign(Node place, Node value);

/// Calls `visit` for a node and then for all under it.
template <class Tree, class Visit>
void walk(Tree& node, const Visit& visit) {
  visit(node);
  for (auto& child : node.children) {
    walk(child, visit);
  }
}

/// What a program uses. The rest is neither printed nor run.
class Usage {
 public:
  explicit Usage(const Program& program);

  bool has_symbol(SymbolId symbol) const { return symbols_.at(symbol); }
  bool has_function(std::size_t function) const { return functions_.at(function); }
  bool has(const Node& statement) const { return statement.kind != Kind::declare || has_symbol(statement.symbol); }
  /// Calls `visit` for each statement that stands directly in a function.
  void for_each_statement(const std::function<void(const Node&)>& visit) const;
  void for_each_node(const std::function<void(const Node&)>& visit) const;

 private:
  void add_symbol(SymbolId symbol);

  const Program& program_;
  std::vector<bool> symbols_;
  std::vector<bool> functions_;
};

}  // namespace gpuassay::generator
