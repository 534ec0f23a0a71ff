// Draws the program that has a number. A change here changes which program that is.
//
// Draws must happen in the same order under every compiler, so a call has at most one argument that draws, unless they
// are in braces.

#include <algorithm>
#include <utility>

#include "generator/operations.hpp"

namespace gpuassay::generator {
namespace {

using kernel_checks::int32;
using kernel_checks::uint32;
using kernel_checks::uint64;
using Nodes = std::vector<Node>;

// Larger programs take longer to build and to reduce, and most bugs need only a few nodes. So only a quarter of the
// numbers may have one.
constexpr std::size_t usual_nodes = 200;

Node constant(Word value, const Type* type = &uint32) {
  return {Kind::constant, value & type->mask(), {}, type};
}
Node query(Query asked) {
  return {Kind::query, index_of(asked)};
}
Node variable(Word name, Nodes index = {}) {
  return {Kind::variable, name, std::move(index)};
}
Node operation(std::string_view name, Nodes operands, const Type* type = &uint32) {
  return {Kind::operation, find_operation(name), std::move(operands), type};
}
Node block(Nodes statements) {
  return {Kind::block, 0, std::move(statements)};
}
Node when(Node condition, Nodes statements) {
  return {Kind::branch, 0, {std::move(condition), block(std::move(statements)), block({})}};
}
Node barrier() {
  return {Kind::barrier};
}

/// What the code that is being drawn lies in.
struct Context {
  int depth = 0;
  std::size_t loops = 0;
  bool may_jump = false;  ///< It may break or continue, with no barrier to miss.
  bool is_function = false;
  bool is_uniform = false;    ///< An expression must have one value in a whole group.
  bool reads_others = false;  ///< Local memory is only read, until the next barrier.
};

class Generator {
 public:
  explicit Generator(std::uint64_t number) : random_(number, "generated"), program_{number} {}

  Program next() {
    choose_features();
    for (const Type*& type : program_.types) {
      type = any(types_);
    }
    const bool has_groups = program_.number % 2 == 1;
    program_.group_size = has_groups ? any(std::array<std::size_t, 8>{2, 4, 8, 16, 32, 64, 128, 256}) : 0;
    program_.items = has_groups ? program_.group_size * (program_.group_size < 128 ? 2 : 1) : 256;
    program_.in.resize(program_.items * in_words);
    std::ranges::generate(program_.in, [&] {
      return one_in(2) ? edge(*any(types_)) : one_in(2) ? random_.word() : below(256);
    });
    Nodes body;
    if (has_groups) {
      for (const Name name : {Name::m, Name::n}) {
        body.push_back(store(index_of(name), variable(below(3))));
      }
      append(body, together({}, 2 + below(3)));
    } else {
      body = statements({}, 4 + below(5)).children;
    }
    program_.body = block(std::move(body));
    add_outputs();
    if (has_groups) drop_some_barriers();
    return program_;
  }

 private:
  Word below(Word count) { return random_.word() % count; }
  bool one_in(Word count) { return below(count) == 0; }
  template <class Choices>
  std::ranges::range_value_t<Choices> any(const Choices& choices) {
    return choices.at(below(choices.size()));
  }
  static void append(Nodes& to, Nodes more) { std::ranges::move(more, std::back_inserter(to)); }

  // With few features in one program, they meet each other often.
  void choose_features() {
    types_ = {&int32, &uint32};
    for (Word more = below(3) * 2; more > 0; --more) {
      types_.push_back(any(kernel_checks::integer_types));
    }
    operations_.resize(3 + below(10));
    std::ranges::generate(operations_, [&] { return below(operations().size()); });
    names_.resize(3 + below(4));
    std::ranges::generate(names_, [name = Word{0}]() mutable { return name++; });
    kinds_ = {Kind::assign, Kind::assign, Kind::assign};
    for (const Kind kind : {Kind::branch, Kind::loop, Kind::choice}) {
      if (one_in(kind == Kind::choice ? 4 : 2)) kinds_.push_back(kind);
    }
    has_calls_ = one_in(6);
    if (one_in(4)) names_.push_back(index_of(Name::p));
    for (const auto& [kind, first, count] : {std::tuple(Kind::copy, Name::sx, 6), {Kind::lanes, Name::vx, 4}}) {
      if (!one_in(8)) continue;
      kinds_.push_back(kind);
      std::generate_n(std::back_inserter(names_), count, [name = index_of(first)]() mutable { return name++; });
    }
  }

  Word edge(const Type& type) {
    const Word near = below(3) - 1;
    const Word power = Word{1} << below(type.bits);
    const Word value = any(std::array{near, near, below(33), type.sign_bit(), type.sign_bit() + near, power + near,
                                      0 - power, Word{0xFF} << 8 * below(4)});
    return static_cast<Word>(type.as_integer(true).integer(value));
  }

  Node own_id() { return query(one_in(2) ? Query::asked_id : Query::kept_id); }
  Node size() { return query(one_in(3) ? Query::fixed_size : Query::asked_size); }
  Word local_array() { return index_of(Name::m) + below(2); }
  Node store(Word name, Node value) { return {Kind::assign, name, {std::move(value), own_id()}}; }
  bool has_group(const Context& context) const { return program_.group_size > 0 && !context.is_function; }

  Node masked(const Context& context, Node mask) { return operation("and", {expression(context, 1), std::move(mask)}); }

  Nodes index_for(Word name, const Context& context) {
    const std::size_t extent = variables.at(name).extent;
    if (extent == 0) return {};
    return {one_in(2) ? constant(below(extent)) : masked(context, constant(extent - 1))};
  }

  Node leaf(const Context& context) {
    if (one_in(5)) {
      const Type* type = any(types_);
      return constant(one_in(4) ? random_.word() : edge(*type), type);
    }
    if (context.loops > 0 && one_in(context.is_uniform ? 2 : 6))
      return variable(index_of(Name::i) + below(context.loops));
    if (context.is_uniform)
      return any(std::array{variable(index_of(Name::u)), query(Query::group), query(Query::common_input), size()});
    if (has_group(context) && one_in(context.reads_others ? 2 : 4)) {
      if (context.reads_others) return {Kind::variable, local_array(), {masked({}, query(Query::last_id))}};
      return any(std::array{own_id(), Node{Kind::variable, local_array(), {own_id()}}, variable(index_of(Name::u))});
    }
    const Word name = any(names_);
    return variable(name, index_for(name, context));
  }

  Node operand(char letter, const Type* type, const Context& context, int depth) {
    if (letter == 's') return one_in(4) ? masked(context, constant(type->bits - 1)) : constant(below(type->bits));
    if (letter != 'd') return expression(context, letter == 'r' && depth > 0 ? (one_in(3) ? 1 : 0) : depth);
    if (one_in(5)) return operation("or", {masked(context, constant(126)), constant(1)});
    const Word divisor = one_in(2) ? 2 + below(100) : edge(*type) & type->mask();
    return constant(divisor == 0 || divisor == type->mask() ? 7 : divisor, type);
  }

  Node call() {
    const Context inside{.depth = 1, .is_function = true};
    Node node{Kind::call, one_in(3) ? 1U : 0U, {expression(inside, 2)}, any(types_)};
    std::generate_n(std::back_inserter(node.children), arguments, [&] { return variable(below(3)); });
    node.children.push_back(statements(inside, 1 + below(3)));
    return node;
  }

  // Neighbours mostly have one type, as in the idioms that compilers look for.
  Node expression(const Context& context, int depth, const Type* type = nullptr) {
    if (depth == 0 || one_in(8)) return leaf(context);
    Node node{Kind::operation, one_in(8) ? below(lanewise_operations) : any(operations_)};
    const Operation& row = operations().at(node.value);
    node.type = type == nullptr || one_in(4) ? any(types_) : type;
    if (row.bits != 0) node.type = &(row.bits == 32 ? uint32 : uint64).as_integer(node.type->is_signed);
    for (const char letter : row.operands) {
      node.children.push_back(letter == 'e' ? expression(context, one_in(3) ? 0 : depth - 1, node.type)
                                            : operand(letter, node.type, context, depth - 1));
    }
    return node;
  }

  Node condition(const Context& context) {
    if (one_in(2)) return operation("and", {expression(context, 1), constant(1 + below(3))});
    return {Kind::operation, find_operation("less") + below(4), {expression(context, 1), leaf(context)}, any(types_)};
  }

  Node assignment(const Context& context) {
    const bool calls = has_calls_ && !context.is_function && one_in(4);
    Nodes children{calls ? call() : expression(context, has_group({}) ? 2 : 3)};
    if (has_group(context) && !context.reads_others && one_in(4)) return store(local_array(), children[0]);
    const Word name = any(names_);
    append(children, index_for(name, context));
    return {Kind::assign, name, std::move(children)};
  }

  // A branch, a loop or a `switch`. `fill` gives each of its blocks.
  template <class Fill>
  Node structure(Kind kind, const Context& context, Fill fill) {
    Context inside = context;
    ++inside.depth;
    inside.is_uniform = false;
    if (kind == Kind::branch)
      return {kind, 0, {condition(context), fill(inside), one_in(2) ? fill(inside) : block({})}};
    if (kind == Kind::choice)
      return {kind, below(4), {expression(context, 1), fill(inside), fill(inside), fill(inside)}};
    ++inside.loops;
    inside.may_jump = !context.is_uniform;
    const auto form = static_cast<Loop>(one_in(2) ? 0 : below(4));
    const bool is_geometric = form == Loop::doubling || form == Loop::halving;
    Node bound = is_geometric && has_group(context) ? size()
                 : one_in(3)                        ? constant(2 + below(6))
                                                    : masked(context, constant(7));
    return {kind, 4 * index_of(form) + context.loops, {std::move(bound), fill(inside)}};
  }

  Node statement(const Context& context) {
    if (context.may_jump && one_in(4))
      return {Kind::branch, 0, {condition(context), block({{one_in(2) ? Kind::leave : Kind::next}}), block({})}};
    if (context.depth > 0 && !has_group(context) && one_in(context.is_function ? 5 : 30))
      return {Kind::branch, 0, {condition(context), block({{Kind::give, 0, {expression(context, 1)}}}), block({})}};
    const Kind kind = any(kinds_);
    if (kind == Kind::copy) return {kind, below(2)};
    if (kind == Kind::lanes)
      return {kind,
              below(256 * lanewise_operations),
              {leaf(context), expression(context, 1), leaf(context), leaf(context)}};
    if (kind == Kind::assign || context.depth >= 3 || (context.depth == 2 && one_in(2))) return assignment(context);
    return structure(kind, context, [&](const Context& inside) { return statements(inside, 1 + below(2)); });
  }

  Node statements(const Context& context, std::size_t count) {
    Nodes drawn;
    std::generate_n(std::back_inserter(drawn), count, [&] { return statement(context); });
    return block(std::move(drawn));
  }

  // Each work-item writes its own element, and then reads any.
  Nodes exchange(Context context) {
    const Word array = local_array();
    Nodes drawn{store(array, expression(context, 1)), barrier()};
    context.reads_others = true;
    drawn.push_back(statement(context));
    if (one_in(4)) drawn.push_back({Kind::assign, index_of(Name::u), {variable(array, {query(Query::last_id)})}});
    drawn.push_back(barrier());
    return drawn;
  }

  // A tree over one array or both, with a stride that doubles or halves.
  Nodes tree(const Context& context) {
    const bool doubles = one_in(2);
    const Node stride = variable(index_of(Name::i) + context.loops);
    const Node id = own_id();
    Nodes steps;
    for (Word name = local_array(); name <= index_of(Name::n); ++name) {
      const Node other = variable(name, {operation("add", {id, stride})});
      const Node both{
          Kind::operation, below(lanewise_operations), {variable(name, {id}), other}, &program_.type_of(name)};
      steps.push_back({Kind::assign, name, {both, id}});
    }
    const Node rest = operation("remainder", {id, operation("add", {stride, stride})});
    const Node takes_part = doubles ? operation("equal", {rest, constant(0)}) : operation("less", {id, stride});
    Nodes round{when(takes_part, std::move(steps))};
    round.insert(one_in(2) ? round.begin() : round.end(), barrier());
    const Node bound = doubles ? size() : operation("shift_right", {size(), constant(1)});
    const Word form = index_of(doubles ? Loop::doubling : Loop::halving);
    return {barrier(), {Kind::loop, 4 * form + context.loops, {bound, block(std::move(round))}}, barrier()};
  }

  // Statements that all of a group's work-items reach together.
  Nodes together(const Context& context, std::size_t count) {
    Context uniform = context;
    uniform.is_uniform = true;
    Nodes drawn;
    for (; count > 0; --count) {
      const Word draw = below(context.depth < 2 ? 12 : 8);
      if (draw < 2) {
        drawn.push_back(statement(context));
      } else if (draw < 4) {
        append(drawn, exchange(context));
      } else if (draw == 4) {
        drawn.push_back(barrier());
      } else if (draw == 5 && context.loops < 3) {
        append(drawn, tree(context));
      } else if (draw == 6 && context.depth > 0) {
        const Kind jump = context.loops == 0 || one_in(6) ? Kind::give : one_in(2) ? Kind::leave : Kind::next;
        drawn.push_back(when(condition(uniform), {{jump, 0, jump == Kind::give ? Nodes{constant(0)} : Nodes()}}));
      } else if (draw < 8) {
        drawn.push_back({Kind::assign, index_of(Name::u), {expression(uniform, 1)}});
      } else {
        const Kind kind = any(std::array{Kind::loop, Kind::loop, Kind::loop, Kind::branch, Kind::branch, Kind::choice});
        drawn.push_back(structure(kind, uniform, [&](const Context& inside) {
          return block(together(inside, kind == Kind::choice ? 1 : 1 + below(3)));
        }));
      }
    }
    return drawn;
  }

  // Every cell that may have changed goes into some word of the output.
  void add_outputs() {
    std::vector<Word> changed;
    walk(program_.body, [&](const Node& node) {
      for (Word name = 0; name < variables.size(); ++name) {
        const bool is_in_struct = name >= index_of(Name::sx) && name <= index_of(Name::tz);
        const bool is_lane = name >= index_of(Name::vx) && name <= index_of(Name::vw);
        const bool changes = (node.kind == Kind::assign && node.value == name) ||
                             (node.kind == Kind::copy && is_in_struct) || (node.kind == Kind::lanes && is_lane);
        if (changes && std::ranges::count(changed, name) == 0) changed.push_back(name);
      }
    });
    Nodes outputs;
    std::size_t count = 0;
    const auto add = [&](Node value) {
      const std::size_t word = count++ % out_words;
      if (word == outputs.size()) return outputs.push_back({Kind::output, word, {std::move(value)}});
      outputs[word].children[0] = operation("add", {outputs[word].children[0], std::move(value)}, &uint64);
    };
    for (const Word name : changed) {
      const std::size_t extent = variables.at(name).extent;
      if (extent == 0) add(variable(name));
      for (std::size_t index = 0; index < extent; ++index) {
        add(variable(name, {is_local(name) ? own_id() : constant(index)}));
      }
    }
    append(program_.body.children, std::move(outputs));
  }

  // People write no more barriers than they need.
  void drop_some_barriers() {
    int tries = 4;
    walk(program_.body, [&](Node& node) {
      for (std::size_t place = node.children.size(); place-- > 0;) {
        if (node.children[place].kind != Kind::barrier || one_in(2) || tries-- <= 0) continue;
        const auto at = node.children.erase(node.children.begin() + static_cast<std::ptrdiff_t>(place));
        if (!interpret(program_)) node.children.insert(at, barrier());
      }
    });
  }

  Inputs random_;
  Program program_;
  std::vector<const Type*> types_;
  std::vector<Word> operations_;
  std::vector<Word> names_;
  std::vector<Kind> kinds_;
  bool has_calls_ = false;
};

}  // namespace

Program generate(std::uint64_t number) {
  for (Generator generator(number);;) {
    Program program = generator.next();
    std::size_t nodes = 0;
    walk(program.body, [&](const Node& /*node*/) { ++nodes; });
    if ((nodes <= usual_nodes || number % 8 < 2) && interpret(program)) return program;
  }
}

}  // namespace gpuassay::generator
