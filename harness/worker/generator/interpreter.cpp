// Runs a program on the host, with each group's work-items in step, and watches for undefined behaviour.

#include <algorithm>

#include "generator/operations.hpp"

namespace gpuassay::generator {
namespace {

using kernel_checks::uint32;
using kernel_checks::uint64;

// llvmpipe ends a work-item's loops after 65,535 rounds, and a simulator is slow.
constexpr int most_rounds = 400;

struct Undefined : std::exception {};

void require(bool is_defined) {
  if (!is_defined) throw Undefined();
}

// A jump needs its target even where it is never reached.
bool has_targets(const Node& node, bool in_loop, bool in_choice) {
  if (node.kind == Kind::leave || node.kind == Kind::next) return in_loop || (in_choice && node.kind == Kind::leave);
  const bool is_call = node.kind == Kind::call;
  return std::ranges::all_of(node.children, [&](const Node& child) {
    return has_targets(child, !is_call && (in_loop || node.kind == Kind::loop),
                       !is_call && (in_choice || node.kind == Kind::choice));
  });
}

/// A work-item in a kernel, or in one call of a function.
struct Item {
  std::size_t id = 0;  ///< Its global one.
  std::array<Integer, cells> values = {};
  std::optional<Kind> jump = {};  ///< The one that it is in the middle of.
  Integer result = 0;
  int rounds = 0;
};
using Items = std::vector<Item*>;

/// An element of local memory, and who has used it since the last barrier.
struct Element {
  static constexpr std::size_t nobody = SIZE_MAX;
  static constexpr std::size_t several = SIZE_MAX - 1;

  std::optional<Integer> value = {};
  std::size_t user = nobody;
  bool is_written = false;

  void use(const Item& item, bool writes) {
    user = user == nobody || user == item.id ? item.id : several;
    is_written |= writes;
    require(!is_written || user != several);
  }
};

class Interpreter {
 public:
  explicit Interpreter(const Program& program) : program_(program) {}

  std::vector<Word> run() && {
    for (std::size_t first = 0; first < program_.items; first += size_) {
      local_.assign(2 * size_, {});
      std::vector<Item> group(size_);
      Items items;
      for (Item& item : group) {
        const std::size_t id = first + items.size();
        item = start(id, std::span(program_.in).subspan(id * in_words, in_words));
        items.push_back(&item);
      }
      execute(program_.body, items);
    }
    return std::move(out_);
  }

 private:
  Item start(std::size_t id, std::span<const Word> words) const {
    Item item{id};
    for (Word name = 0; name < index_of(Name::u); ++name) {
      const Variable& variable = variables.at(name);
      for (std::size_t cell = variable.cell; cell < variable.end(); ++cell) {
        item.values.at(cell) = program_.type_of(name).integer(words[cell % words.size()]);
      }
    }
    return item;
  }

  // The place of a variable's or an assignment's element.
  std::size_t locate(const Node& node, Item& item) {
    const Variable& variable = variables.at(node.value);
    if (variable.extent == 0) return variable.cell;
    const auto index = static_cast<std::uint32_t>(evaluate(node.children.back(), item));
    require(index < (is_local(node.value) ? size_ : variable.extent));
    return index + (is_local(node.value) ? (node.value - index_of(Name::m)) * size_ : variable.cell);
  }

  Integer ask(Query query, const Item& item) const {
    if (query <= Query::kept_id) return item.id % size_;
    if (query <= Query::fixed_size) return size_;
    return query == Query::last_id ? size_ - 1 : query == Query::group ? item.id / size_ : program_.in[0];
  }

  Integer call(const Node& node, Item& caller) {
    std::array<Word, arguments> words{};
    for (std::size_t place = 0; place < arguments; ++place) {
      words.at(place) = static_cast<Word>(convert(*node.type, evaluate(node.children[1 + place], caller)));
    }
    Item item = start(caller.id, words);
    item.rounds = caller.rounds;
    execute(node.children.back(), {&item});
    const Integer result = item.jump ? item.result : evaluate(node.children[0], item);
    caller.rounds = item.rounds;
    return convert(*node.type, result);
  }

  // Every operand is evaluated, which is stricter than `?:` and `&&` are.
  Integer evaluate(const Node& node, Item& item) {
    if (node.kind == Kind::constant) return node.type->integer(node.value);
    if (node.kind == Kind::query) return ask(static_cast<Query>(node.value), item);
    if (node.kind == Kind::call) return call(node, item);
    if (node.kind == Kind::variable) {
      const std::size_t place = locate(node, item);
      if (!is_local(node.value)) return item.values.at(place);
      Element& element = local_[place];
      element.use(item, false);
      require(element.value.has_value());
      return element.value.value_or(0);
    }
    std::array<Integer, 3> operands{};
    std::ranges::transform(node.children, operands.begin(),
                           [&](const Node& child) { return convert(*node.type, evaluate(child, item)); });
    return apply(node.value, {operands[0], operands[1], operands[2], *node.type});
  }

  static Integer apply(Word place, const Operation::Operands& operands) {
    const Operation& operation = operations().at(place);
    const std::optional<Integer> result = operation.result(operands);
    require(result && (operation.bits == 0 || operation.bits == operands.t.bits));
    return convert(operands.t, result.value_or(0));
  }

  void assign(const Node& node, Item& item) {
    const Integer value = convert(program_.type_of(node.value), evaluate(node.children[0], item));
    const std::size_t place = locate(node, item);
    if (is_local(node.value)) {
      local_[place].use(item, true);
      local_[place].value = value;
    } else {
      item.values.at(place) = value;
    }
  }

  void combine_lanes(const Node& node, Item& item) {
    std::array<Integer, 4> lanes{};
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      const Integer own = item.values.at(cell_of(Name::vx) + (node.value >> 2 * lane & 3));
      lanes.at(lane) = apply(node.value / 256, {own, convert(uint32, evaluate(node.children[lane], item)), 0, uint32});
    }
    std::ranges::copy(lanes, item.values.begin() + cell_of(Name::vx));
  }

  void step(const Node& node, Item& item) {
    if (node.kind == Kind::assign) return assign(node, item);
    if (node.kind == Kind::lanes) return combine_lanes(node, item);
    if (node.kind == Kind::output) {
      out_.at(item.id * out_words + node.value) = static_cast<Word>(evaluate(node.children[0], item));
    } else if (node.kind == Kind::copy) {
      const auto structs = std::span(item.values).subspan(cell_of(Name::sx));
      std::ranges::copy(structs.subspan(node.value * struct_cells, struct_cells),
                        structs.subspan((1 - node.value) * struct_cells).begin());
    } else {
      if (node.kind == Kind::give) item.result = evaluate(node.children[0], item);
      item.jump = node.kind;
    }
  }

  static void land(const Items& items, Kind jump) {
    for (Item* item : items) {
      if (item->jump == jump) item->jump.reset();
    }
  }

  void repeat(const Node& node, const Items& items) {
    const auto form = static_cast<Loop>(node.value / 4);
    const std::size_t counter = variables.at(counter_of(node)).cell;
    const auto bound = [&](Item& item) { return convert(uint64, evaluate(node.children[0], item)); };
    for (Item* item : items) {
      item->values.at(counter) = form == Loop::halving ? convert(uint32, bound(*item)) : form == Loop::doubling ? 1 : 0;
    }
    Items inside = items;
    for (bool is_first = true; !inside.empty(); is_first = false) {
      std::erase_if(inside, [&](Item* item) {
        if (item->jump) return true;
        require(++item->rounds < most_rounds);
        Integer& count = item->values.at(counter);
        if (!is_first)
          count = convert(uint32, form == Loop::halving ? count / 2 : form == Loop::doubling ? 2 * count : count + 1);
        return form == Loop::halving ? count == 0 : !(is_first && form == Loop::tested_last) && count >= bound(*item);
      });
      execute(node.children[1], inside);
      land(inside, Kind::next);
    }
    land(items, Kind::leave);
  }

  // Both a branch and a `switch`.
  void choose(const Node& node, const Items& items) {
    std::array<Items, 3> takers;
    const bool is_branch = node.kind == Kind::branch;
    for (Item* item : items) {
      const Integer value = evaluate(node.children[0], *item);
      takers.at(is_branch ? (value == 0 ? 1 : 0) : std::min(static_cast<int>(value & 3), 2)).push_back(item);
    }
    for (std::size_t way = 0; way + 1 < node.children.size(); ++way) {
      if (way > 0 && (node.value >> (way - 1) & 1) != 0)
        std::ranges::copy(takers.at(way - 1), std::back_inserter(takers.at(way)));
      execute(node.children[way + 1], takers.at(way));
    }
    if (!is_branch) land(items, Kind::leave);
  }

  void execute(const Node& block, Items items) {
    for (const Node& node : block.children) {
      std::erase_if(items, [](const Item* item) { return item->jump.has_value(); });
      if (items.empty()) return;
      if (node.kind == Kind::loop) {
        repeat(node, items);
      } else if (node.kind == Kind::branch || node.kind == Kind::choice) {
        choose(node, items);
      } else if (node.kind == Kind::barrier) {
        require(items.size() == size_);
        std::ranges::for_each(local_, [](Element& element) { element = {element.value}; });
      } else {
        std::ranges::for_each(items, [&](Item* item) { step(node, *item); });
      }
    }
  }

  const Program& program_;
  std::size_t size_ = program_.group_size > 0 ? program_.group_size : program_.items;
  std::vector<Element> local_;
  std::vector<Word> out_ = std::vector<Word>(program_.items * out_words, kernel_checks::poison);
};

}  // namespace

std::optional<std::vector<Word>> interpret(const Program& program) {
  if (!has_targets(program.body, false, false)) return std::nullopt;
  try {
    return Interpreter(program).run();
  } catch (const Undefined&) {
    return std::nullopt;
  }
}

}  // namespace gpuassay::generator
