// From a program to a launch.

#include <bit>

#include "generator/interpreter.hpp"
#include "generator/printer.hpp"

namespace gpuassay::generator {
namespace {

launch::Bytes first_contents(const Symbol& symbol) {
  const Type& type = *symbol.type.scalar;
  launch::Bytes bytes;
  for (std::size_t lane = 0; !symbol.data.empty() && bytes.size() < symbol.bytes(); ++lane) {
    const Integer value = convert(uint64, type, symbol.data.at(lane));
    const Word word = type.is_float() ? type.word(static_cast<Real>(value)) : static_cast<Word>(value);
    launch::append_word(bytes, word, symbol.type.lane_bytes());
  }
  return bytes;
}

void add_argument(const Symbol& symbol, launch::Launch& launch) {
  if (symbol.space == Space::argument) {
    launch.arguments.emplace_back(launch::Value{symbol.type.scalar, first_contents(symbol)});
    return;
  }
  if (symbol.space == Space::local) {
    launch.arguments.emplace_back(launch::Local{symbol.bytes()});
    return;
  }
  launch.arguments.emplace_back(launch::Reference{launch.memories.size()});
  launch.memories.push_back(
      {symbol.name, symbol.type.scalar, symbol.elements() * symbol.type.stored_lanes(), first_contents(symbol)});
  if (symbol.space != Space::image) return;
  launch.memories.back().image = {
      .extent = symbol.image, .is_written = !symbol.is_read_only, .is_array = symbol.is_layered};
  using Address = launch::Sampler::Address;
  if (symbol.is_read_only)
    launch.arguments.emplace_back(launch::Sampler{symbol.has_border ? Address::border : Address::clamp});
}

// Then the driver's largest group will do, and some have few work-items in that.
bool is_any_group_alike(const Program& program, const Usage& usage) {
  bool is_alike = program.grid.dimensions == 1 && program.grid.group_size() > 1;
  usage.for_each_node([&](const Node& node) {
    const bool is_local = node.symbol != no_symbol && program.symbols[node.symbol].space == Space::local;
    const bool asks = node.kind == Kind::query && asked_by(node) != Query::id;
    is_alike &= !is_local && !asks && node.kind != Kind::barrier && node.kind != Kind::collective;
  });
  return is_alike;
}

}  // namespace

launch::Launch make_launch(const Program& program, const launches::Target& target) {
  std::optional<Effects> effects = interpret(program);
  if (!effects) throw std::logic_error("a program whose behaviour is undefined was made into a launch");
  const Grid& grid = program.grid;
  launch::Launch launch{.global = {}, .rule = rule};
  for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
    launch.global.push_back(static_cast<std::int64_t>(grid.global(axis)));
    launch.local.push_back(static_cast<std::int64_t>(grid.local[axis]));
    if (grid.offset != Grid::Sizes{} && !target.is_cuda())
      launch.offset.push_back(static_cast<std::int64_t>(grid.offset[axis]));
  }
  const Usage usage(program);
  if (is_any_group_alike(program, usage)) launch.local.clear();
  for (SymbolId id = 0; id < program.symbols.size(); ++id) {
    if (!usage.has_symbol(id) || !program.symbols[id].is_parameter) continue;
    add_argument(program.symbols[id], launch);
    if (effects->contents.contains(id)) launch.memories.back().result = std::move(effects->contents[id]);
  }
  usage.for_each_node([&](const Node& node) {
    if (node.kind == Kind::print) launch.printed = effects->printed;
  });
  launch.is_print_free = effects->is_print_free;
  return launch;
}

}  // namespace gpuassay::generator
