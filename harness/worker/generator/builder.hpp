#pragma once

// Draws the parts of a program. What it draws is nearly always defined, and `generate` repairs the rest. A change here
// changes which program has which number.

#include <map>

#include "generator/operations.hpp"
#include "generator/policy.hpp"

namespace gpuassay::generator {

/// What the code that is being drawn lies in.
struct Context {
  int depth = 0;
  int index_depth = 0;        ///< Of the indices and masks that an expression is in.
  bool is_uniform = false;    ///< An expression must have one value in a whole group.
  bool reads_others = false;  ///< Local memory is only read, until the next barrier.
  bool in_loop = false;
  // What a work-item may do by itself, with no barrier to miss.
  bool may_leave_loop = false;
  bool may_return = false;
  std::vector<Word> own_labels = {};

  std::vector<Word> labels = {};
  std::vector<SymbolId> counters = {};
  std::vector<SymbolId> uniform_counters = {};
};

inline Context as_uniform(Context context) {
  context.is_uniform = true;
  return context;
}

class Builder {
 public:
  Builder(std::uint64_t number, const launches::Target& target, Dice& dice);

  Program build() &&;

 private:
  /// The function that is being drawn.
  struct Scope {
    std::size_t function = 0;
    int nesting = 0;
    std::vector<SymbolId> symbols = {};
    Nodes declarations = {};
    Nodes calls = {};  ///< That may be made again from anywhere in it.

    bool is_kernel() const { return function == 0; }
  };

  using Filter = std::function<bool(const Symbol&)>;
  using Fill = std::function<Nodes(const Context&)>;

  // symbols.cpp
  SymbolId add(const std::string& stem, Symbol symbol);
  SymbolId declare(const std::string& stem, Symbol symbol, Nodes values = {});
  SymbolId add_variable(ValueType type, Use use = Use::variable);
  SymbolId add_buffer(const std::string& stem, Symbol symbol);
  SymbolId add_shared_buffer(const std::string& stem, ValueType type, Use use, std::size_t share);
  SymbolId add_local_array(ValueType type, std::size_t extent, std::size_t share, Use use);
  SymbolId add_bins();
  void add_records(bool is_union);
  void add_pointer();
  void add_global_memory();
  void add_constants();
  void add_images();
  void furnish();
  Symbol pointer_into(SymbolId base);
  Node first_value(const ValueType& type);
  Word datum();
  std::optional<SymbolId> find(const Filter& filter);
  const Symbol& symbol(SymbolId id) const { return program_.symbols.at(id); }

  // expressions.cpp
  const Type* any_integer() { return dice_.any(policy_.integers); }
  ValueType any_type();
  Word edge(const Type& type);
  Node any_constant();
  Node any_id(bool is_uniform);
  Node group_size();
  Node slot(SymbolId shared, Node element);
  Node masked(const Context& context, Word mask, const Type* type = &uint32);
  Node index_below(const Context& context, std::size_t count);
  Node index_into(const Context& context, SymbolId id, std::size_t reach, bool writes);
  Node access(const Context& context, SymbolId id, bool writes);
  std::optional<Node> address_for(const Context& context, const Symbol& pointer, SymbolId base);
  Node swizzle(Node vector, int width, bool is_written);
  Node compose(const Context& context, int depth, const ValueType& type);
  Node leaf(const Context& context);
  Node operand(const Context& context, char letter, int depth, const ValueType& type);
  Node draw_operation(ValueType type);
  Node expression(const Context& context, int depth, ValueType type);
  Node expression(const Context& context, int depth) { return expression(context, depth, any_type()); }
  Node condition(const Context& context);

  // statements.cpp
  Node target(const Context& context);
  Node plain_target();
  Node assignment(const Context& context);
  std::optional<Node> point(const Context& context);
  std::optional<Node> copy();
  std::optional<Node> atomic(const Context& context, bool is_pooled);
  Node print(const Context& context);
  Node call(const Context& context, bool is_together);
  Node give(const Context& context);
  Node loop(const Context& context, Loop form, Node start, Node bound, Node step, const Fill& fill);
  Node counted(const Context& context, Word rounds, const Fill& fill);
  Node any_loop(const Context& context, const Fill& fill);
  Node structure(Kind kind, const Context& context, const Fill& fill);
  std::optional<Node> jump(const Context& context);
  Node statement(const Context& context);
  Nodes statements(const Context& context, std::size_t count);
  Nodes exchange(Context context);
  Node collective(const Context& context);
  Nodes together(const Context& context, std::size_t count);

  // skeletons.cpp
  Node keep(Node value);
  Node counter(const Context& inside) const { return program_.element(inside.counters.back()); }
  Node combination(Node x, Node y, const ValueType& type);
  Nodes reduction(const Context& context);
  Nodes scan(const Context& context);
  Nodes stencil(const Context& context);
  Nodes tiled_product(const Context& context);
  Nodes histogram(const Context& context);
  Nodes hash_rounds(const Context& context);
  Nodes wide_arithmetic(const Context& context);
  Nodes skeleton(const Context& context, bool is_together);
  Nodes fill_memory();

  // generator.cpp
  Nodes changed_values(const Nodes& body);
  Node sum_of_changes(const Nodes& body, const ValueType& type);
  Nodes outputs(const Nodes& body);

  const launches::Target& target_;
  Dice& dice_;
  Policy policy_;
  Program program_;
  Scope scope_;
  std::map<std::string, std::size_t> names_;  ///< How many have each stem.
  std::map<SymbolId, int> order_classes_;     ///< Of the atomics that may change some bins.
  SymbolId indices_ = no_symbol;              ///< A buffer of numbers below `least_table`.
  SymbolId back_ = no_symbol;                 ///< An argument that is `-far_`.
  Word far_ = 0;
  Word labels_ = 0;
  Word printer_ = 0;  ///< The one work-item that prints.
};

inline constexpr std::size_t least_table = 16;

void append(Nodes& to, Nodes more);
Node when(Node condition, Nodes statements);
Node barrier();
/// The operand, cut to so few bits that sums and products of such fit the type.
Node narrowed(Node operand, const ValueType& type);
/// Whether drawn code may point to it.
bool can_be_pointed_to(const Program& program, const Symbol& symbol);

}  // namespace gpuassay::generator
