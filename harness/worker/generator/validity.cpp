// The rules that a compiler applies, as far as a change to a program can break them.

#include <algorithm>
#include <bit>

#include "generator/interpreter.hpp"
#include "generator/operations.hpp"

namespace gpuassay::generator {
namespace {

/// What a jump can reach.
struct Targets {
  bool in_loop = false;
  bool in_choice = false;
  std::vector<Word> labels = {};
};

bool has_targets(const Node& node, Targets targets) {
  if (node.is_expression()) return true;
  if (node.kind == Kind::leave) return targets.in_loop || targets.in_choice;
  if (node.kind == Kind::next) return targets.in_loop;
  if (node.kind == Kind::jump) return std::ranges::count(targets.labels, node.value) > 0;
  if (node.kind == Kind::region) targets.labels.push_back(node.value);
  targets.in_loop |= node.kind == Kind::loop && static_cast<Loop>(node.value) != Loop::jumping;
  targets.in_choice |= node.kind == Kind::choice;
  return std::ranges::all_of(node.children, [&](const Node& child) { return has_targets(child, targets); });
}

bool can_be_assigned(const Node& place) {
  if (place.kind != Kind::swizzle) return true;
  const ValueType& whole = place.children[0].type;
  unsigned lanes = 0;
  for (int lane = 0; lane < place.type.width; ++lane) {
    lanes |= 1U << source_of(place, lane);
  }
  return whole.is_vector() && whole.scalar == place.type.scalar && std::popcount(lanes) == place.type.width;
}

bool has_right_types(const Program& program, const Node& node) {
  const bool has_symbols_type = node.symbol != no_symbol && node.type == program.symbols[node.symbol].type;
  int lanes = 0;
  switch (node.kind) {
    case Kind::operation:
      return operations()[node.value].takes(node.type);
    case Kind::element:
      return has_symbols_type;
    case Kind::lanes:
      return node.type.is_vector() && program.symbols[node.symbol].type == ValueType{node.type.scalar};
    case Kind::compose:
      std::ranges::for_each(node.children, [&](const Node& child) { lanes += child.type.width; });
      return lanes == node.type.width;
    case Kind::pooled:
      // One work-item acts for its sub-group.
      return node.children[0].children[0].kind == Kind::constant;
    default:
      return node.places() == 0 || can_be_assigned(node.children[0]);
  }
}

}  // namespace

bool is_well_formed(const Program& program) {
  const Usage usage(program);
  bool is_right = true;
  usage.for_each_statement([&](const Node& statement) { is_right &= has_targets(statement, {}); });
  usage.for_each_node([&](const Node& node) { is_right &= has_right_types(program, node); });
  for (std::size_t function = 1; function < program.functions.size(); ++function) {
    const Nodes& body = program.functions[function].body.children;
    is_right &= !usage.has_function(function) || (!body.empty() && body.back().kind == Kind::give);
  }
  return is_right;
}

}  // namespace gpuassay::generator
