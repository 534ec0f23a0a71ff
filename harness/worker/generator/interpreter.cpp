// Runs a program on the host, with each group's work-items in step, and watches for undefined behaviour.

#include "generator/interpreter.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>

#include "generator/evaluator.hpp"
#include "generator/formats.hpp"
#include "generator/operations.hpp"

namespace gpuassay::generator {
namespace {

// llvmpipe ends a work-item's loops after 65,535 rounds, and a simulator is slow.
constexpr int most_rounds = 2500;
constexpr std::size_t most_steps = 2'000'000;

using Items = std::vector<Item*>;

class Interpreter {
 public:
  explicit Interpreter(const Program& program) : program_(program) {}

  Effects run() && {
    const Grid& grid = program_.grid;
    const auto split = [](std::size_t number, const Grid::Sizes& sizes) {
      return Grid::Sizes{number % sizes[0], number / sizes[0] % sizes[1], number / sizes[0] / sizes[1]};
    };
    std::vector<Item> group(grid.group_size());
    Items items(group.size());
    for (std::size_t number = 0; number < grid.group_count(); ++number) {
      memory_.start_group();
      for (std::size_t own = 0; own < group.size(); ++own) {
        Item& item = group[own] = {own, 0, split(own, grid.local), split(number, grid.groups)};
        for (std::size_t axis = 3; axis-- > 0;) {
          item.id = item.id * grid.global(axis) + item.group[axis] * grid.local[axis] + item.local[axis];
        }
        items[own] = &item;
      }
      execute(program_.functions[0].body, items);
    }
    for (SymbolId id = 0; id < program_.symbols.size(); ++id) {
      const Symbol& symbol = program_.symbols[id];
      if (!usage_.has_symbol(id) || !symbol.is_parameter || symbol.space == Space::local) continue;
      effects_.reach[id] = memory_.reach(id);
      if (!symbol.is_read_only) effects_.contents[id] = memory_.contents(id);
    }
    return std::move(effects_);
  }

 private:
  void declare(const Node& node, const Items& items) {
    const Symbol& symbol = program_.symbols[node.symbol];
    if (symbol.space != Space::own && !symbol.is_pointer) return;
    const std::vector<SymbolId> parts = program_.initialised_by(node.symbol);
    for (const Item* item : items) {
      if (node.children.empty()) memory_.forget(node.symbol, item->own);
      for (std::size_t place = 0, element = 0; place < node.children.size(); ++place) {
        element = place > 0 && parts[place] == parts[place - 1] ? element + 1 : 0;
        values_.bind(parts[place], element, node.children[place], *item);
      }
    }
  }

  void copy(const Node& node, const Item& item) {
    const std::vector<SymbolId>& targets = program_.symbols[node.children[0].symbol].members;
    const std::vector<SymbolId>& sources = program_.symbols[node.children[1].symbol].members;
    for (std::size_t place = 0; place < targets.size(); ++place) {
      const Symbol& member = program_.symbols[targets[place]];
      for (std::size_t offset = 0; offset < member.bytes(); offset += member.type.bytes()) {
        const Lanes value = values_.read({sources[place], offset}, member.type, item);
        values_.write({targets[place], offset}, member.type, item, value);
      }
    }
  }

  void store_scalar(const Node& place, const Item& item, const Type& type, Integer value) {
    values_.store(place, item, convert({&type}, place.type, {wrap(type, value)}));
  }

  // What an element held is known only if no other work-item uses it.
  void change_atomically(const Node& node, const Item& item) {
    const Atomic& row = atomics()[node.value];
    const Node& element = node.children[node.places() - 1];
    const Type& type = *element.type.scalar;
    const Integer operand = values_.scalar(node.children.back(), type, item);
    const Place place = values_.locate(element, item);
    const Memory::Access access = Memory::writing << (node.kind == Kind::fetch ? 0 : row.order_class);
    const Integer held = memory_.read(place, type, item.own, access);
    memory_.write(place, type, item.own, row.result(held, operand), access);
    if (node.kind == Kind::fetch) store_scalar(node.children[0], item, type, held);
  }

  // The order of two work-items' text is not specified.
  void print(const Node& node, const Item& item) {
    require_defined(printer_.value_or(item.id) == item.id);
    printer_ = item.id;
    for (const Node& field : node.children) {
      const Lanes value = values_.lanes(field.children[0], field.type, item);
      for (int lane = 0; lane < field.type.width; ++lane) {
        effects_.printed += (lane > 0 ? "," : "") + format_field(program_.formats[field.value], value[lane]);
      }
      effects_.printed += "|";
      effects_.is_print_free |= is_text_free(program_.formats[field.value].back());
    }
    effects_.printed += "\n";
  }

  void step(const Node& node, Item& item) {
    switch (node.kind) {
      case Kind::assign:
        return values_.store(node.children[0], item, values_.lanes(node.children[1], node.children[0].type, item));
      case Kind::point:
        return values_.bind(node.symbol, 0, node.children[0], item);
      case Kind::copy:
        return copy(node, item);
      case Kind::atomic:
      case Kind::pooled:
      case Kind::fetch:
        return change_atomically(node, item);
      case Kind::print:
        return print(node, item);
      default:
        item.jump = &node;
    }
  }

  void call(const Node& node, const Items& items) {
    const Function& function = program_.functions[node.value];
    for (const Item* item : items) {
      for (std::size_t place = 0; place < function.parameters.size(); ++place) {
        values_.bind(function.parameters[place], 0, node.children[1 + place], *item);
      }
    }
    execute(function.body, items);
    for (Item* item : items) {
      const Lanes result = results_.at(item->own);
      item->jump = nullptr;
      values_.store(node.children[0], *item, convert(function.result, node.children[0].type, result));
    }
  }

  void give(const Node& node, const Items& items) {
    for (Item* item : items) {
      if (!node.children.empty()) results_.at(item->own) = values_.lanes(node.children[0], node.type, *item);
      item->jump = &node;
    }
  }

  void combine(const Node& node, const Items& items) {
    const Collective& row = collectives()[node.value];
    const Type& type = *node.type.scalar;
    std::vector<std::optional<Integer>> operands(items.size());
    std::vector<Integer> seconds(items.size());
    for (const Item* item : items) {
      if (row.may_be_partial && values_.whole(node.children[3], *item) == 0) continue;
      operands[item->own] = values_.scalar(node.children[1], type, *item);
      seconds[item->own] = values_.scalar(node.children[2], uint32, *item);
    }
    const std::size_t size = row.scope == Collective::Scope::warp ? warp_size : items.size();
    for (const Item* item : items) {
      if (!operands[item->own]) continue;
      const std::size_t first = item->own / size * size;
      const auto lanes = std::span(operands).subspan(first, std::min(size, items.size() - first));
      const std::optional<Integer> result = row.result({lanes, item->own - first, seconds[item->own]});
      require_defined(result.has_value());
      store_scalar(node.children[0], *item, type, result.value_or(0));
    }
  }

  static void land(const Items& items, Kind kind, Word label = 0) {
    for (Item* item : items) {
      if (item->jump != nullptr && item->jump->kind == kind && item->jump->value == label) item->jump = nullptr;
    }
  }

  // Gives a loop's counter its first or its next value, and says whether the body is run with that.
  bool advance(const Node& node, Item& item, bool is_first) {
    require_defined(++item.rounds < most_rounds);
    const auto form = static_cast<Loop>(node.value);
    const Type& type = *program_.symbols[node.symbol].type.scalar;
    Integer count = values_.scalar(node.children[is_first ? 0 : 2], type, item);
    if (!is_first) {
      const Integer old = memory_.read({node.symbol}, type, item.own);
      count = form == Loop::doubling  ? 2 * old
              : form == Loop::halving ? old / 2
              : form == Loop::falling ? old - count
                                      : old + count;
      require_defined(count == wrap(type, count));
    }
    memory_.write({node.symbol}, type, item.own, count);
    if (is_first && form >= Loop::tested_last) return true;
    const Integer bound = values_.scalar(node.children[1], program_.bound_type(node), item);
    return form == Loop::falling || form == Loop::halving ? count > bound : count < bound;
  }

  void repeat(const Node& node, const Items& items) {
    const bool takes_jumps = static_cast<Loop>(node.value) != Loop::jumping;
    Items inside = items;
    for (bool is_first = true; !inside.empty(); is_first = false) {
      std::erase_if(inside, [&](Item* item) { return item->jump != nullptr || !advance(node, *item, is_first); });
      execute(node.children[3], inside);
      if (takes_jumps) land(inside, Kind::next);
    }
    if (takes_jumps) land(items, Kind::leave);
  }

  // Both a branch and a `switch`.
  void choose(const Node& node, const Items& items) {
    const std::size_t ways = node.children.size() - 1;
    std::vector<Items> takers(ways);
    const bool is_branch = node.kind == Kind::branch;
    for (Item* item : items) {
      const Integer value = values_.whole(node.children[0], *item);
      const auto selector = static_cast<std::size_t>(value) & (std::bit_ceil(ways) - 1);
      takers.at(is_branch ? (value == 0 ? 1 : 0) : std::min(selector, ways - 1)).push_back(item);
    }
    for (std::size_t way = 0; way < ways; ++way) {
      if (way > 0 && (node.value >> (way - 1) & 1) != 0)
        std::ranges::copy(takers[way - 1], std::back_inserter(takers[way]));
      execute(node.children[way + 1], takers[way]);
    }
    if (!is_branch) land(items, Kind::leave);
  }

  void perform(const Node& node, const Items& items) {
    steps_ += items.size();
    require_defined(steps_ < most_steps);
    const bool needs_all = node.kind == Kind::barrier || node.kind == Kind::collective || node.kind == Kind::pooled;
    require_defined(!needs_all || items.size() == results_.size());
    switch (node.kind) {
      case Kind::declare:
        return declare(node, items);
      case Kind::call:
        return call(node, items);
      case Kind::give:
        return give(node, items);
      case Kind::collective:
        return combine(node, items);
      case Kind::loop:
        return repeat(node, items);
      case Kind::branch:
      case Kind::choice:
        return choose(node, items);
      case Kind::region:
        execute(node.children[0], items);
        return land(items, Kind::jump, node.value);
      case Kind::barrier:
        return memory_.fence(node.value == 1);
      default:
        std::ranges::for_each(items, [&](Item* item) { step(node, *item); });
    }
  }

  void execute(const Node& block, Items items) {
    for (const Node& node : block.children) {
      if (!usage_.has(node)) continue;
      std::erase_if(items, [](const Item* item) { return item->jump != nullptr; });
      if (items.empty()) return;
      try {
        perform(node, items);
      } catch (Undefined& undefined) {
        if (undefined.statement == nullptr) undefined.statement = &node;
        throw;
      }
    }
  }

  const Program& program_;
  Usage usage_{program_};
  Memory memory_{program_, usage_};
  Evaluator values_{program_, memory_};
  std::vector<Lanes> results_{program_.grid.group_size()};  ///< What each work-item last returned.
  Effects effects_;
  std::optional<std::size_t> printer_;
  std::size_t steps_ = 0;
};

}  // namespace

std::variant<Effects, Undefined> run(const Program& program) {
  try {
    return Interpreter(program).run();
  } catch (const Undefined& undefined) {
    return undefined;
  }
}

std::optional<Effects> interpret(const Program& program) {
  if (!is_well_formed(program)) return std::nullopt;
  std::variant<Effects, Undefined> outcome = run(program);
  auto* effects = std::get_if<Effects>(&outcome);
  return effects != nullptr ? std::optional(std::move(*effects)) : std::nullopt;
}

}  // namespace gpuassay::generator
