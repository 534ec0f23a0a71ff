#include "generator/tree.hpp"

#include <ranges>

namespace gpuassay::generator {

std::size_t Node::places() const {
  if (kind == Kind::copy || kind == Kind::fetch) return 2;
  const bool has_one = kind == Kind::assign || kind == Kind::call || kind == Kind::atomic || kind == Kind::pooled ||
                       kind == Kind::collective;
  return has_one ? 1 : 0;
}

// People compare a uint with a size_t.
const Type& Program::bound_type(const Node& loop) const {
  const Type* counter = symbols.at(loop.symbol).type.scalar;
  return counter == &uint32 && loop.children[1].type.scalar == &uint64 ? uint64 : *counter;
}

std::vector<SymbolId> Program::initialised_by(SymbolId declared) const {
  const Symbol& symbol = symbols.at(declared);
  std::vector<SymbolId> parts;
  if (symbol.members.empty()) parts.assign(symbol.elements(), declared);
  for (const SymbolId member : symbol.members) {
    parts.insert(parts.end(), symbols[member].elements(), member);
    if (symbol.is_union) break;
  }
  return parts;
}

Node constant(Word value, const Type* type) {
  return {Kind::constant, value, {}, {type}};
}

Node query(Query asked, Word axis, const Type* type) {
  return {Kind::query, query_of(asked, axis), {}, {type}};
}

Node block(Nodes statements) {
  return {Kind::block, 0, std::move(statements)};
}

Node assign(Node place, Node value) {
  Node node{Kind::assign};
  node.children.push_back(std::move(place));
  node.children.push_back(std::move(value));
  return node;
}

Usage::Usage(const Program& program)
    : program_(program), symbols_(program.symbols.size()), functions_(program.functions.size()) {
  functions_[0] = true;
  add_symbol(Program::out);
  for (std::size_t function = 0; function < functions_.size(); ++function) {
    if (!functions_[function]) continue;
    for (const SymbolId parameter : program.functions[function].parameters) {
      add_symbol(parameter);
    }
    // Backwards, since what uses a symbol comes after its declaration.
    for (const Node& statement : std::views::reverse(program.functions[function].body.children)) {
      if (!has(statement)) continue;
      walk(statement, [&](const Node& node) {
        if (node.symbol != no_symbol) add_symbol(node.symbol);
        if (node.kind == Kind::call) functions_.at(node.value) = true;
      });
    }
  }
}

void Usage::add_symbol(SymbolId symbol) {
  if (symbols_.at(symbol)) return;
  symbols_[symbol] = true;
  const Symbol& added = program_.symbols[symbol];
  if (added.record != no_symbol) add_symbol(added.record);
  for (const SymbolId member : added.members) {
    add_symbol(member);
  }
}

void Usage::for_each_statement(const std::function<void(const Node&)>& visit) const {
  for (std::size_t function = 0; function < functions_.size(); ++function) {
    for (const Node& statement : program_.functions[function].body.children) {
      if (functions_[function] && has(statement)) visit(statement);
    }
  }
}

void Usage::for_each_node(const std::function<void(const Node&)>& visit) const {
  for_each_statement([&](const Node& statement) { walk(statement, visit); });
}

}  // namespace gpuassay::generator
