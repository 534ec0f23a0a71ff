// Puts a program together, and repairs it.

#include "generator/generator.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>

#include "generator/builder.hpp"
#include "generator/features.hpp"
#include "generator/interpreter.hpp"
#include "gpuassay/error.hpp"

namespace gpuassay::generator {
namespace {

constexpr std::size_t most_small_nodes = 330;
constexpr std::size_t most_medium_nodes = 1500;
constexpr int most_repairs = 200;
constexpr int most_draws = 2000;
constexpr std::uint64_t plain_number = 2;

// Makes the operands of an operation, or an index, small enough.
void mend(const Program& program, Node& node) {
  node.is_mended = true;
  if (node.kind != Kind::operation) {
    node.children[0] = operation("remainder", {node.children[0], constant(program.symbols[node.symbol].elements())});
    return;
  }
  for (std::size_t place = 0; place < node.children.size(); ++place) {
    Node& operand = node.children[place];
    const char letter = operations()[node.value].operands[place];
    const Word mask = letter == 's' ? node.type.scalar->bits - 1 : 63;
    operand =
        letter == 's' || letter == 'd' ? operation("and", {operand, constant(mask)}) : narrowed(operand, node.type);
    if (letter == 'd') operand = operation("or", {operand, constant(1)});
  }
}

// Says whether the program has changed.
bool remove_fault(Program& program, const Undefined& fault) {
  bool is_done = false;
  for (Function& function : program.functions) {
    walk(function.body, [&](Node& node) {
      if (is_done || &node != fault.expression || (node.is_mended && node.kind != Kind::operation)) return;
      is_done = true;
      if (!node.is_mended) return mend(program, node);
      // An operand stands in, with the lanes that its place may count on.
      node = operation("convert", {node.children[0]}, node.type);
    });
  }
  for (Function& function : program.functions) {
    walk(function.body, [&](Node& node) {
      const auto place = std::ranges::find(node.children, fault.statement, [](const Node& child) { return &child; });
      if (is_done || place == node.children.end() || place->kind == Kind::declare) return;
      node.children.erase(place);
      is_done = true;
    });
  }
  return is_done;
}

// People write no more barriers than they need.
void drop_some_barriers(Program& program, Dice& dice) {
  int tries = 3;
  walk(program.functions[0].body, [&](Node& node) {
    for (std::size_t place = node.children.size(); place-- > 0;) {
      if (node.children[place].kind != Kind::barrier || !dice.chance(Policy().dropped_barrier) || tries-- <= 0)
        continue;
      const Node dropped = node.children[place];
      const auto at = node.children.erase(node.children.begin() + static_cast<std::ptrdiff_t>(place));
      if (std::holds_alternative<Undefined>(run(program))) node.children.insert(at, dropped);
    }
  });
}

bool is_avoided(const Program& program, const launches::Target& target) {
  if (target.avoided.empty()) return false;
  const Words words = all_words_of(program);
  return std::ranges::any_of(target.avoided, [&](const std::string& text) {
    std::istringstream avoided(text);
    return std::all_of(std::istream_iterator<std::string>(avoided), {},
                       [&](const std::string& word) { return words.contains(word); });
  });
}

bool fits(const Grid& grid, const DeviceInfo& device) {
  return std::ranges::equal(grid.local, device.max_group_extent, std::less_equal());
}

bool has_room(const Program& program, Size size) {
  std::size_t nodes = 0;
  Usage(program).for_each_node([&](const Node& /*node*/) { ++nodes; });
  return size == Size::large || nodes <= (size == Size::medium ? most_medium_nodes : most_small_nodes);
}

}  // namespace

Builder::Builder(std::uint64_t number, const launches::Target& target, Dice& dice)
    : target_(target), dice_(dice), policy_(draw_policy(number, target, dice)) {
  program_ = {.number = number, .grid = draw_grid(policy_, target.device, dice), .build = policy_.build};
  printer_ = dice.below(2);
}

// The elements of each variable that the statements may change.
Nodes Builder::changed_values(const Nodes& body) {
  std::set<SymbolId> changed;
  const auto note = [&](const Node& node) {
    if (node.kind == Kind::address) changed.insert(node.symbol);
    for (const Node& place : std::span(node.children).first(node.places())) {
      changed.insert(place.kind == Kind::swizzle ? place.children[0].symbol : place.symbol);
    }
  };
  std::ranges::for_each(body, [&](const Node& statement) { walk(statement, note); });
  std::ranges::for_each(scope_.declarations, [&](const Node& statement) { walk(statement, note); });
  Nodes values;
  for (const SymbolId id : scope_.symbols) {
    const Symbol& one = symbol(id);
    const bool is_changed = changed.contains(id) || changed.contains(one.record);
    if (!is_changed || one.use > Use::uniform || one.is_pointer || one.space > Space::local) continue;
    if (one.extent == 0) values.push_back(program_.element(id));
    for (std::size_t place = 0; place < (one.share > 0 ? one.share : one.extent); ++place) {
      values.push_back(program_.element(id, {one.share > 0 ? slot(id, constant(place)) : constant(place)}));
    }
  }
  return values;
}

Node Builder::sum_of_changes(const Nodes& body, const ValueType& type) {
  Node sum = expression({}, 1, type);
  for (Node& value : changed_values(body)) {
    sum = operation("add", {std::move(sum), std::move(value)},
                    {type.scalar->is_float() ? &int32 : type.scalar, type.width});
  }
  return sum;
}

// Scalars go into the words of `out`, and vectors into a buffer for each width.
Nodes Builder::outputs(const Nodes& body) {
  std::map<int, Nodes> widths;
  for (Node& value : changed_values(body)) {
    widths[value.type.width].push_back(std::move(value));
  }
  Nodes stores;
  for (auto& [width, values] : widths) {
    const auto bits_of = [](const Node& value) { return value.type.scalar->bits; };
    const ValueType type{&std::ranges::max(values, {}, bits_of).type.scalar->as_integer(false), width == 3 ? 4 : width};
    const SymbolId buffer = width == 1
                                ? Program::out
                                : add_shared_buffer("out", type, Use::result, std::min<std::size_t>(values.size(), 4));
    const std::size_t share = symbol(buffer).share;
    for (std::size_t place = share; place < values.size(); ++place) {
      values[place % share] =
          operation("add", {std::move(values[place % share]), std::move(values[place])}, symbol(buffer).type);
    }
    for (std::size_t place = 0; place < std::min(share, values.size()); ++place) {
      stores.push_back(assign(program_.element(buffer, {slot(buffer, constant(place))}), std::move(values[place])));
    }
  }
  return stores;
}

Program Builder::build() && {
  const std::size_t items = program_.grid.items();
  const bool is_lean = policy_.size == Size::many_groups;
  const std::size_t in_words = is_lean ? 1 : 7;
  const std::size_t out_words = is_lean ? 1 : 8;
  add_buffer("", {.name = "in",
                  .type = {&uint64},
                  .space = Space::global,
                  .use = Use::reserved,
                  .extent = in_words * items,
                  .share = in_words,
                  .is_read_only = true});
  add_buffer("", {"out", {&uint64}, Space::global, Use::result, out_words * items, out_words});
  furnish();
  Nodes body;
  for (const SymbolId id : std::vector(scope_.symbols)) {
    for (std::size_t place = 0; symbol(id).space == Space::local && place < symbol(id).share; ++place) {
      const Node element = program_.element(id, {slot(id, constant(place))});
      body.push_back(assign(element, first_value(element.type)));
    }
  }
  append(body,
         policy_.has_groups ? together({}, policy_.statements) : statements({.may_return = true}, policy_.statements));
  if (policy_.fills_memory) append(body, fill_memory());
  append(body, outputs(body));
  program_.functions[0].body = block(std::move(scope_.declarations));
  append(program_.functions[0].body.children, std::move(body));
  return std::move(program_);
}

bool repair(Program& program) {
  for (int count = 0; count < most_repairs && is_well_formed(program); ++count) {
    const std::variant<Effects, Undefined> outcome = run(program);
    const auto* fault = std::get_if<Undefined>(&outcome);
    if (fault == nullptr) return true;
    if (!remove_fault(program, *fault)) return false;
  }
  return false;
}

Program generate(std::uint64_t number, const launches::Target& target) {
  Dice dice(number);
  for (int count = 0; count < most_draws; ++count) {
    // A number fixes the size and the options, and those may be what is to be avoided.
    const std::uint64_t like = count < most_draws / 10 ? number : plain_number + number % 2;
    Program program = Builder(like, target, dice).build();
    program.number = number;
    if (!fits(program.grid, target.device) || !has_room(program, size_of(like)) || is_avoided(program, target))
      continue;
    if (!repair(program)) continue;
    drop_some_barriers(program, dice);
    if (!is_avoided(program, target)) return program;
  }
  throw Unsupported("no program of this number fits " + target.device.id + ", and has nothing that is to be avoided");
}

}  // namespace gpuassay::generator
