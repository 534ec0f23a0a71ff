#include "generator/reducer.hpp"

#include <algorithm>
#include <utility>

#include "generator/interpreter.hpp"
#include "generator/operations.hpp"

namespace gpuassay::generator {
namespace {

using Change = std::function<void(Program&)>;

Node word_of(const Program& program, SymbolId buffer, Word word) {
  return program.element(buffer, {{Kind::slot, program.symbols[buffer].share, {query(Query::id), constant(word)}}});
}

// A word that no later statement overwrites, if there is one.
Node free_output(const Program& program) {
  std::set<Word> taken;
  walk(program.functions[0].body, [&](const Node& node) {
    if (node.symbol == Program::out) taken.insert(node.children[0].children[1].value);
  });
  Word word = 0;
  while (taken.contains(word)) {
    ++word;
  }
  return word_of(program, Program::out, word % program.symbols[Program::out].share);
}

// What a statement computes: its own expressions, and the indices of its places.
Nodes values_in(const Node& statement) {
  Nodes values;
  for (std::size_t place = statement.children.size(); place-- > 0;) {
    const Node& child = statement.children[place];
    const bool is_place = place < statement.places();
    if (is_place && child.children.empty()) continue;
    const Node& value = is_place ? child.children[0] : child;
    values.push_back(value.kind == Kind::slot ? value.children[1] : value);
  }
  std::erase_if(values, [](const Node& value) { return !value.is_expression() || value.kind == Kind::constant; });
  return values;
}

Node lane_of(const Node& vector, Word lane) {
  return {Kind::swizzle, lane, {vector}, {vector.type.scalar}};
}

void for_each_node(Program& program, const std::function<void(Node&)>& visit) {
  for (Function& function : program.functions) {
    walk(function.body, visit);
  }
}

// An idiom may fail for the sake of one of its parts. With these, programs for one bug end in one shape.
Nodes plainer_operations(const Node& node) {
  Nodes plainer;
  const auto add = [&](const char* name, Nodes operands) {
    Node& added = plainer.emplace_back(operation(name, std::move(operands), node.type));
    added.children.resize(operations()[added.value].operands.size(), constant(0));
  };
  const Operation& row = operations()[node.value];
  for (const Node& child : node.children) {
    if (row.family == "subtract" || row.family == "multiply") add("negate", {child});
  }
  constexpr std::array basic{"add", "subtract", "negate", "less", "min", "max"};
  if (std::ranges::count(basic, row.name) > 0) return plainer;
  add("less", {node.children[0]});
  for (const char* name : basic) {
    add(name, node.children);
  }
  return plainer;
}

// Each is nearer to a scalar of 32 bits.
std::vector<ValueType> plainer_types(const ValueType& type) {
  std::vector<ValueType> plainer;
  if (type.is_vector()) plainer.push_back({type.scalar});
  if (type.width > 2) plainer.push_back({type.scalar, 2});
  if (type.scalar->bits != 32 || type.scalar->is_float())
    plainer.push_back({&int32.as_integer(type.scalar->is_signed), type.width});
  return plainer;
}

// Leaves the work-items from `first` on, in a grid of one axis.
void drop_items(Program& program, std::size_t first) {
  for (Symbol& symbol : program.symbols) {
    if (symbol.share == 0 || symbol.data.empty()) continue;
    const auto dropped = static_cast<std::ptrdiff_t>(first * symbol.share * symbol.type.stored_lanes());
    if (dropped < std::ssize(symbol.data)) std::ranges::rotate(symbol.data, symbol.data.begin() + dropped);
  }
}

// The statements that do what a call does. The function's symbols are added to `declarations`.
Nodes expand(const Program& program, const Node& call, Nodes& declarations) {
  const Function& function = program.functions[call.value];
  Nodes statements;
  const auto declare = [&](SymbolId id, std::span<const Node> values) {
    declarations.push_back({Kind::declare, 0, {}, {}, id});
    const std::vector<SymbolId> parts = program.initialised_by(id);
    for (std::size_t place = 0, element = 0; place < values.size(); ++place) {
      element = place > 0 && parts[place] == parts[place - 1] ? element + 1 : 0;
      const Symbol& part = program.symbols[parts[place]];
      statements.push_back(
          part.is_pointer ? Node{Kind::point, 0, {values[place]}, {}, id}
                          : assign(program.element(parts[place], Nodes(part.extent > 0 ? 1 : 0, constant(element))),
                                   values[place]));
    }
  };
  for (std::size_t place = 0; place < function.parameters.size(); ++place) {
    declare(function.parameters[place], std::span(call.children).subspan(1 + place, 1));
  }
  const Usage usage(program);
  for (const Node& statement : function.body.children) {
    if (!usage.has(statement)) continue;
    if (statement.kind == Kind::declare) {
      declare(statement.symbol, statement.children);
    } else if (statement.kind == Kind::give) {
      statements.push_back(assign(call.children[0], operation("convert", statement.children, function.result)));
      break;
    } else {
      statements.push_back(statement);
    }
  }
  return statements;
}

// Puts a function in the place of its call. Says whether it has just one, and returns only at its end.
bool inline_function(Program& program, std::size_t function) {
  const auto is_call = [&](const Node& node) { return node.kind == Kind::call && node.value == function; };
  const Usage usage(program);
  int calls = 0;
  int returns = 0;
  usage.for_each_node([&](const Node& node) { calls += is_call(node) ? 1 : 0; });
  walk(program.functions[function].body, [&](const Node& node) { returns += node.kind == Kind::give ? 1 : 0; });
  if (calls != 1 || returns != 1) return false;
  for (std::size_t caller = 0; caller < function; ++caller) {
    Nodes declarations;
    Node& body = program.functions[caller].body;
    walk(body, [&](Node& node) {
      const auto call = std::ranges::find_if(node.children, is_call);
      if (call == node.children.end()) return;
      const Nodes statements = expand(program, *call, declarations);
      node.children.insert(node.children.erase(call), statements.begin(), statements.end());
    });
    body.children.insert(body.children.begin() + std::ranges::count(body.children, Kind::declare, &Node::kind),
                         declarations.begin(), declarations.end());
  }
  return true;
}

void trim_buffers(Program& program) {
  for (const auto& [id, reach] : interpret(program).value_or(Effects()).reach) {
    Symbol& symbol = program.symbols[id];
    if (symbol.extent == 0 || symbol.space == Space::image) continue;
    symbol.extent = std::max<std::size_t>((reach + symbol.type.bytes() - 1) / symbol.type.bytes(), 1);
  }
}

class Reducer {
 public:
  Reducer(Program& program, const std::function<bool(const Program&)>& still_fails)
      : program_(program), still_fails_(still_fails) {}

  void run() {
    // The changes that seldom help wait until the program is small.
    for (const bool is_thorough : {false, true}) {
      is_thorough_ = is_thorough;
      do {
        has_shrunk_ = false;
        if (program_.grid.items() > 1024) shrink_grid();
        for_each_function([&](Node& body) { drop_statements(body); });
        make_launch_plain();
        drop_parameters();
        if (is_thorough) inline_functions();
        for_each_function([&](Node& body) { simplify_statement(body); });
        if (is_thorough) make_types_plain();
      } while (has_shrunk_);
    }
    // Not before, since a variable stands in for an expression only if some work-item has a value that fails.
    shrink_grid();
    change(trim_buffers);
  }

 private:
  bool is_kept() {
    const bool fails = interpret(program_) && still_fails_(program_);
    has_shrunk_ |= fails;
    return fails;
  }

  // Changes a part of the program, and undoes that unless the failure stays.
  template <class Part>
  bool attempt(Part& part, Part changed) {
    std::swap(part, changed);
    if (is_kept()) return true;
    std::swap(part, changed);
    return false;
  }

  bool change(const Change& apply) {
    Program changed = program_;
    apply(changed);
    return attempt(program_, std::move(changed));
  }

  void for_each_function(const std::function<void(Node&)>& visit) {
    for (function_ = 0; function_ < program_.functions.size(); ++function_) {
      if (Usage(program_).has_function(function_)) visit(program_.functions[function_].body);
    }
  }

  bool splice(Node& block, std::size_t start, std::size_t count, const Nodes& instead) {
    Nodes changed = block.children;
    const auto at = changed.begin() + static_cast<std::ptrdiff_t>(start);
    changed.insert(changed.erase(at, at + static_cast<std::ptrdiff_t>(count)), instead.begin(), instead.end());
    return attempt(block.children, std::move(changed));
  }

  // What may take the place of a statement. Each has fewer nodes, or gives a result in place of doing something else.
  std::vector<Nodes> simpler_statements(const Node& node) const {
    std::vector<Nodes> simpler;
    const bool is_output = node.kind == Kind::assign && node.children[0].symbol == Program::out;
    if (node.kind == Kind::declare || node.kind == Kind::give || node.kind == Kind::field || is_output) return simpler;
    for (const Node& child : node.children) {
      if (child.kind == Kind::block && !child.children.empty()) simpler.push_back(child.children);
    }
    const ValueType& result = program_.functions[function_].result;
    for (const Node& child : values_in(node)) {
      if (function_ > 0) simpler.push_back({{Kind::give, 0, {child}, result}});
      for (int lane = 0; function_ == 0 && lane < (is_thorough_ ? child.type.width : 1); ++lane) {
        simpler.push_back({assign(free_output(program_), lane == 0 ? child : lane_of(child, lane))});
      }
    }
    if (function_ == 0 && (node.kind == Kind::call || node.kind == Kind::collective) &&
        node.children[0].symbol != Program::out) {
      simpler.push_back({node});
      simpler.back()[0].children[0] = free_output(program_);
    }
    return simpler;
  }

  // From the end, since a statement may be needed only by later ones.
  void drop_statements(Node& node) {
    if (node.kind == Kind::block || node.kind == Kind::print) {
      const auto first = static_cast<std::size_t>(std::ranges::count(node.children, Kind::declare, &Node::kind));
      for (std::size_t count = node.children.size() - first; count > 0; count = count == 2 ? 1 : count / 3) {
        for (std::size_t end = node.children.size(); end >= first + count; end -= count) {
          splice(node, end - count, count, {});
        }
      }
      for (std::size_t place = first; place < node.children.size();) {
        const std::vector<Nodes> simpler = simpler_statements(node.children[place]);
        if (std::ranges::none_of(simpler, [&](const Nodes& instead) { return splice(node, place, 1, instead); }))
          ++place;
      }
    }
    for (Node& child : node.children) {
      if (!child.is_expression()) drop_statements(child);
    }
  }

  // Variables that only have to give varied values.
  Nodes stand_ins() const {
    const Function& function = program_.functions[function_];
    std::vector<SymbolId> symbols = function.parameters;
    for (const Node& statement : function.body.children) {
      if (statement.kind == Kind::declare && !statement.children.empty()) symbols.push_back(statement.symbol);
    }
    Nodes variables;
    for (const SymbolId id : symbols) {
      const Symbol& symbol = program_.symbols[id];
      if (symbol.is_plain_variable() && symbol.use == Use::variable && !symbol.is_volatile &&
          variables.size() < (is_thorough_ ? 3 : 1))
        variables.push_back(program_.element(id));
    }
    return variables;
  }

  // What may take the place of an expression. Each has fewer nodes, or is of a plainer kind.
  Nodes simpler_expressions(const Node& node, bool is_first_value) const {
    Nodes simpler;
    const bool is_variable = node.kind == Kind::element && program_.symbols[node.symbol].is_plain_variable();
    if (node.kind == Kind::constant || node.kind == Kind::slot || node.symbol == Program::in) return simpler;
    if (is_variable && !is_thorough_) return simpler;
    std::ranges::copy_if(node.children, std::back_inserter(simpler),
                         [](const Node& child) { return child.kind != Kind::slot; });
    if (is_first_value && function_ == 0 && node.kind != Kind::query)
      simpler.push_back(word_of(program_, Program::in, 0));
    for (const Node& variable : is_first_value || node.kind == Kind::query ? Nodes() : stand_ins()) {
      if (!is_variable || variable.symbol < node.symbol) simpler.push_back(variable);
    }
    for (Word value = 0; value < (is_thorough_ && !is_variable ? 3 : 1); ++value) {
      simpler.push_back(constant(value));
    }
    if (node.kind == Kind::operation && is_thorough_)
      std::ranges::copy(plainer_operations(node), std::back_inserter(simpler));
    return simpler;
  }

  void simplify_expression(Node& node, bool is_first_value) {
    while (std::ranges::any_of(simpler_expressions(node, is_first_value),
                               [&](const Node& one) { return attempt(node, one); })) {
    }
    simplify_parts(node, is_first_value);
  }

  // Whose share an element is stays as it is, unless it is loaded.
  void simplify_parts(Node& node, bool is_first_value) {
    if (node.kind == Kind::slot && node.children[0].kind == Kind::element) attempt(node.children[0], query(Query::id));
    for (Node& child : node.children) {
      if (node.kind != Kind::slot || child.kind != Kind::query) simplify_expression(child, is_first_value);
    }
  }

  void simplify_statement(Node& node) {
    if (node.kind == Kind::declare && (!is_thorough_ || !Usage(program_).has(node))) return;
    if (node.kind == Kind::loop && node.value != index_of(Loop::rising)) attempt(node.value, index_of(Loop::rising));
    if (node.kind == Kind::barrier && node.value != 0) attempt(node.value, Word{0});
    for (std::size_t place = 0; place < node.children.size(); ++place) {
      Node& child = node.children[place];
      if (place < node.places() && child.kind == Kind::swizzle) attempt(child, child.children[0]);
      if (place < node.places() || child.kind == Kind::address) {
        simplify_parts(child.kind == Kind::swizzle ? child.children[0] : child, node.kind == Kind::declare);
      } else if (child.is_expression()) {
        simplify_expression(child, node.kind == Kind::declare);
      } else {
        simplify_statement(child);
      }
    }
  }

  // Those that a function no longer uses, with the declarations that only would.
  void drop_parameters() {
    for (std::size_t function = 1; function < program_.functions.size(); ++function) {
      for (std::size_t place = program_.functions[function].parameters.size(); place-- > 0;) {
        Program changed = program_;
        std::vector<SymbolId>& parameters = changed.functions[function].parameters;
        const SymbolId dropped = parameters[place];
        parameters.erase(parameters.begin() + static_cast<std::ptrdiff_t>(place));
        const Usage usage(changed);
        if (!usage.has_function(function) || usage.has_symbol(dropped)) continue;
        for_each_node(changed, [&](Node& node) {
          if (node.kind == Kind::call && node.value == function)
            node.children.erase(node.children.begin() + 1 + static_cast<std::ptrdiff_t>(place));
          if (node.symbol == dropped) node = constant(0);
        });
        attempt(program_, std::move(changed));
      }
    }
  }

  void inline_functions() {
    for (std::size_t function = 1; function < program_.functions.size(); ++function) {
      Program changed = program_;
      if (inline_function(changed, function)) attempt(program_, std::move(changed));
    }
  }

  void make_launch_plain() {
    if (program_.build != Build::usual) attempt(program_.build, Build::usual);
    Grid& grid = program_.grid;
    if (grid.offset != Grid::Sizes{}) attempt(grid.offset, {});
    if (grid.dimensions > 1)
      attempt(grid, {1, {grid.group_size(), 1, 1}, {grid.group_count(), 1, 1}, {grid.offset[0]}});
    const Usage usage(program_);
    for (SymbolId id = 0; id < program_.symbols.size(); ++id) {
      for (bool Symbol::*qualifier : {&Symbol::is_volatile, &Symbol::is_restricted}) {
        if (usage.has_symbol(id) && program_.symbols[id].*qualifier) attempt(program_.symbols[id].*qualifier, false);
      }
    }
    for_each_function([&](Node& /*body*/) {
      if (bool& is_kept_apart = program_.functions[function_].is_kept_apart) attempt(is_kept_apart, false);
    });
  }

  // To one work-item, or else to either half of its groups, and then of one group.
  void shrink_grid() {
    if (program_.grid.items() > 1)
      attempt(program_.grid, {program_.grid.dimensions, {1, 1, 1}, {1, 1, 1}, program_.grid.offset});
    for (Grid::Sizes Grid::*sizes : {&Grid::groups, &Grid::local}) {
      for (std::size_t axis = 0; axis < program_.grid.dimensions; ++axis) {
        const auto halve = [&](bool keeps_end) {
          return change([&](Program& changed) {
            const std::size_t items = changed.grid.items();
            (changed.grid.*sizes)[axis] = ((changed.grid.*sizes)[axis] + 1) / 2;
            if (keeps_end) drop_items(changed, items - changed.grid.items());
          });
        };
        while ((program_.grid.*sizes)[axis] > 1 && (halve(false) || halve(true))) {
        }
      }
    }
  }

  // Of a symbol that is only ever read and written as its elements.
  bool may_retype(SymbolId id) {
    const Symbol& symbol = program_.symbols[id];
    bool is_plain = id > Program::out && !symbol.is_pointer && symbol.space != Space::image && symbol.members.empty() &&
                    symbol.record == no_symbol;
    Usage(program_).for_each_node([&](const Node& node) {
      const bool is_atomic = node.kind >= Kind::atomic && node.kind <= Kind::fetch;
      is_plain &=
          is_atomic ? node.children[node.places() - 1].symbol != id : node.kind != Kind::address || node.symbol != id;
    });
    return is_plain && Usage(program_).has_symbol(id);
  }

  void make_types_plain() {
    for (SymbolId id = 0; id < program_.symbols.size(); ++id) {
      const auto retype = [&](const ValueType& type) {
        return change([&](Program& changed) {
          changed.symbols[id].type = type;
          for_each_node(changed, [&](Node& node) {
            if (node.kind == Kind::element && node.symbol == id) node.type = type;
          });
        });
      };
      if (may_retype(id)) std::ranges::any_of(plainer_types(program_.symbols[id].type), retype);
    }
    for (std::size_t function = 1; function < program_.functions.size(); ++function) {
      const auto retype = [&](const ValueType& type) {
        return change([&](Program& changed) {
          changed.functions[function].result = type;
          walk(changed.functions[function].body, [&](Node& node) {
            if (node.kind == Kind::give) node.type = type;
          });
        });
      };
      if (Usage(program_).has_function(function))
        std::ranges::any_of(plainer_types(program_.functions[function].result), retype);
    }
    for_each_function([&](Node& body) {
      for (Node& statement : body.children) {
        if (Usage(program_).has(statement)) walk(statement, [&](Node& node) { make_type_plain(node); });
      }
    });
  }

  void make_type_plain(Node& node) {
    if (node.kind != Kind::operation && node.kind != Kind::swizzle && node.kind != Kind::collective) return;
    std::ranges::any_of(plainer_types(node.type), [&](const ValueType& type) { return attempt(node.type, type); });
  }

  Program& program_;
  const std::function<bool(const Program&)>& still_fails_;
  std::size_t function_ = 0;  ///< The one that is being changed.
  bool is_thorough_ = false;
  bool has_shrunk_ = false;
};

}  // namespace

void reduce(Program& program, const std::function<bool(const Program&)>& still_fails) {
  Reducer(program, still_fails).run();
}

}  // namespace gpuassay::generator
