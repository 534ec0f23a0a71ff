// Draws statements and functions.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "generator/builder.hpp"
#include "generator/formats.hpp"

namespace gpuassay::generator {
namespace {

constexpr int deepest = 3;

bool may_write(const Context& context, const Symbol& symbol) {
  return symbol.use == Use::variable && !(context.reads_others && symbol.space == Space::local);
}

}  // namespace

void append(Nodes& to, Nodes more) {
  std::ranges::move(more, std::back_inserter(to));
}

Node when(Node condition, Nodes statements) {
  return {Kind::branch, 0, {std::move(condition), block(std::move(statements)), block({})}};
}

Node barrier() {
  return {Kind::barrier};
}

Node Builder::plain_target() {
  const auto found = find([](const Symbol& one) { return one.use == Use::variable && one.is_plain_variable(); });
  return program_.element(found.value_or(no_symbol));
}

Node Builder::target(const Context& context) {
  const bool wants_memory = dice_.chance(policy_.memory_target);
  const auto found = find([&](const Symbol& one) {
    return (may_write(context, one) || one.use == Use::canvas) && one.is_plain_variable() != wants_memory;
  });
  return found ? access(context, *found, true) : plain_target();
}

Node Builder::assignment(const Context& context) {
  Node place = target(context);
  // To read a volatile is a side effect, and two of those in one expression have no order.
  const auto read = policy_.has_volatiles && dice_.chance(25) ? find([](const Symbol& one) { return one.is_volatile; })
                                                              : std::nullopt;
  Node value = read ? access(context, *read, false) : expression(context, policy_.expression_depth, place.type);
  return assign(std::move(place), std::move(value));
}

// A pointer is moved by a step, or to another place.
std::optional<Node> Builder::point(const Context& context) {
  const auto id = find([](const Symbol& one) { return one.is_pointer && one.share == 0 && one.use != Use::bins; });
  if (!id) return std::nullopt;
  const Symbol& pointer = symbol(*id);
  if (pointer.is_read_only && dice_.chance(33)) {
    const Node step = constant(dice_.coin() ? 1 : ~Word{0}, &int32);
    return Node{Kind::point, 0, {{Kind::address, 0, {step}, {}, *id}}, {}, *id};
  }
  const auto base = find([&](const Symbol& one) {
    const bool has_type = one.type == pointer.type ||
                          (pointer.type == ValueType{&uint8} && !one.type.scalar->is_float() && one.type.width != 3);
    return can_be_pointed_to(program_, one) && one.space == pointer.space && one.use == pointer.use && has_type;
  });
  std::optional<Node> address = base ? address_for(context, pointer, *base) : std::nullopt;
  if (!address) return std::nullopt;
  return Node{Kind::point, 0, {std::move(*address)}, {}, *id};
}

std::optional<Node> Builder::copy() {
  const auto second = find([](const Symbol& one) { return one.twin != no_symbol; });
  if (!second) return std::nullopt;
  Node node{Kind::copy, 0, {program_.element(*second), program_.element(symbol(*second).twin)}};
  if (dice_.coin()) std::swap(node.children[0], node.children[1]);
  return node;
}

std::optional<Node> Builder::atomic(const Context& context, bool is_pooled) {
  const bool fetches = !is_pooled && dice_.chance(33);
  const auto id = find([&](const Symbol& one) {
    const bool is_word = one.type == ValueType{&uint32} || one.type == ValueType{&int32};
    return fetches ? may_write(context, one) && one.share > 0 && is_word && !one.is_volatile : one.use == Use::bins;
  });
  if (!id) return std::nullopt;
  const Symbol& changed = symbol(*id);
  std::vector<Word> rows;
  for (Word place = 0; place < atomics().size(); ++place) {
    const Atomic& row = atomics()[place];
    const bool commutes = fetches || row.order_class == order_classes_.at(*id);
    if (commutes && (row.takes_signed || !changed.type.scalar->is_signed) && (!is_pooled || !row.pooling.empty()))
      rows.push_back(place);
  }
  if (rows.empty()) return std::nullopt;
  Node node{is_pooled ? Kind::pooled : fetches ? Kind::fetch : Kind::atomic, dice_.any(rows)};
  if (fetches) node.children.push_back(plain_target());
  Node index = is_pooled ? constant(dice_.below(changed.extent)) : index_into(context, *id, 1, true);
  node.children.push_back(program_.element(*id, {std::move(index)}));
  node.children.push_back(expression(context, 2, changed.type));
  return node;
}

Node Builder::print(const Context& context) {
  Node node{Kind::print};
  for (Word count = dice_.between(1, 3); count > 0; --count) {
    const char letter = dice_.any(std::string_view(target_.is_cuda() ? "ddiouxXcsfFeEgG" : "ddiouxXcsfFeEgGaAp"));
    const bool is_whole = std::string_view("diouxX").find(letter) != std::string_view::npos;
    ValueType type{is_whole ? &dice_.any(integer_types)->as_integer(letter == 'd' || letter == 'i') : &int16};
    const bool is_number = is_whole || is_conversion_of_real(letter);
    if (!is_number) type.scalar = &int32;
    if (is_number && !target_.is_cuda()) type.width = any_type().width;
    node.children.push_back({Kind::field, program_.formats.size(), {expression(context, 1, type)}, type});
    program_.formats.push_back(draw_format(letter, dice_));
  }
  return when(operation("equal", {query(Query::id), constant(printer_)}), {std::move(node)});
}

Node Builder::give(const Context& context) {
  if (scope_.is_kernel()) return {Kind::give};
  const ValueType type = program_.functions[scope_.function].result;
  return {Kind::give, 0, {expression(context, 1, type)}, type};
}

// With the function that it calls.
Node Builder::call(const Context& context, bool is_together) {
  if (!scope_.calls.empty() && !context.reads_others && dice_.chance(policy_.repeated_call)) {
    Node again = dice_.any(scope_.calls);
    again.children[0] = plain_target();
    again.children[1] = leaf(context);
    return again;
  }
  Node node{Kind::call, program_.functions.size(), {plain_target()}};
  Function function{.result = any_type(), .is_kept_apart = dice_.chance(policy_.kept_apart)};
  std::vector<Symbol> parameters;
  for (Word count = dice_.between(1, 3); count > 0; --count) {
    parameters.push_back({.type = any_type()});
    node.children.push_back(expression(context, dice_.below(2), parameters.back().type));
  }
  const auto whole = find([&](const Symbol& one) {
    return is_together ? one.space == Space::local && one.use == Use::variable && one.share > 0 : one.use == Use::bins;
  });
  if (whole) {
    const Symbol& array = symbol(*whole);
    parameters.push_back({.type = array.type,
                          .space = array.space,
                          .use = array.use,
                          .extent = array.extent,
                          .share = array.share,
                          .is_pointer = true});
    node.children.push_back({Kind::address, 0, {constant(0)}, {}, *whole});
  }
  for (Word count = policy_.has_pointers ? dice_.between(1, 2) : 0; count > 0; --count) {
    const auto base = find([&](const Symbol& one) {
      return can_be_pointed_to(program_, one) && (one.use == Use::input || may_write(context, one));
    });
    if (!base) break;
    parameters.push_back(pointer_into(*base));
    node.children.push_back(address_for(context, parameters.back(), *base).value_or(Node{Kind::address}));
  }
  program_.functions.push_back(function);
  Scope inner{node.value, scope_.nesting + 1};
  std::ranges::copy_if(scope_.symbols, std::back_inserter(inner.symbols), [&](SymbolId id) {
    return symbol(id).space == Space::constant && !symbol(id).is_parameter && !symbol(id).is_pointer;
  });
  Scope outer = std::exchange(scope_, std::move(inner));
  for (const Symbol& parameter : parameters) {
    function.parameters.push_back(add(parameter.is_pointer ? "p" : "x", parameter));
    if (whole && parameter.use == Use::bins) order_classes_[function.parameters.back()] = order_classes_.at(*whole);
  }
  furnish();
  Nodes body = is_together ? together({.depth = 1}, dice_.between(1, 2))
                           : statements({.depth = 1, .may_return = true}, dice_.between(1, 3));
  body.push_back({Kind::give, 0, {sum_of_changes(body, function.result)}, function.result});
  function.body = block(std::move(scope_.declarations));
  append(function.body.children, std::move(body));
  program_.functions[node.value] = std::move(function);
  scope_ = std::move(outer);
  if (!is_together) scope_.calls.push_back(node);
  return node;
}

Node Builder::loop(const Context& context, Loop form, Node start, Node bound, Node step, const Fill& fill) {
  const Type* type =
      dice_.chance(policy_.other_counter) ? dice_.any(std::array{&int32, &int32, &uint64, &int64, &int16}) : &uint32;
  const SymbolId counter = declare("i", {.type = {type}, .use = Use::reserved}, {constant(0)});
  Context inside = context;
  ++inside.depth;
  inside.is_uniform = false;
  inside.counters.push_back(counter);
  if (context.is_uniform) inside.uniform_counters.push_back(counter);
  if (form != Loop::jumping) {
    inside.in_loop = true;
    inside.may_leave_loop = !context.is_uniform;
  }
  return {Kind::loop,
          index_of(form),
          {std::move(start), std::move(bound), std::move(step), block(fill(inside))},
          {},
          counter};
}

Node Builder::counted(const Context& context, Word rounds, const Fill& fill) {
  return loop(context, Loop::rising, constant(0), constant(rounds), constant(1), fill);
}

Node Builder::any_loop(const Context& context, const Fill& fill) {
  const bool has_gotos = std::ranges::count(policy_.kinds, Kind::region) > 0;
  const auto form = static_cast<Loop>(dice_.chance(policy_.unusual_loop) ? dice_.below(has_gotos ? 7 : 6) : 0);
  const bool is_geometric = form == Loop::doubling || form == Loop::halving;
  Node far = is_geometric && policy_.has_groups     ? group_size()
             : dice_.chance(policy_.constant_bound) ? constant(dice_.between(2, 7))
                                                    : masked(context, 7);
  if (form == Loop::falling || form == Loop::halving)
    return loop(context, form, std::move(far), constant(0), constant(1), fill);
  const bool is_plain = is_geometric || dice_.chance(75);
  Node start = is_plain ? constant(is_geometric ? 1 : 0) : index_below(context, 3);
  return loop(context, form, std::move(start), std::move(far), constant(is_plain ? 1 : dice_.between(1, 3)), fill);
}

// A branch, a loop, a `switch` or a block with a label. `fill` gives each of its blocks. If the context is uniform,
// a group's work-items go through it together.
Node Builder::structure(Kind kind, const Context& context, const Fill& fill) {
  if (kind == Kind::loop) return any_loop(context, fill);
  Context inside = context;
  inside.is_uniform = false;
  if (kind == Kind::region) {
    const Word label = labels_++;
    inside.labels.push_back(label);
    if (!context.is_uniform) inside.own_labels.push_back(label);
    Nodes body = fill(inside);
    append(body, fill(inside));
    return {kind, label, {block(std::move(body))}};
  }
  ++inside.depth;
  if (kind == Kind::branch)
    return {kind, 0, {condition(context), block(fill(inside)), block(dice_.coin() ? fill(inside) : Nodes())}};
  const Word ways = dice_.any(std::array<Word, 4>{2, 3, 3, 5});
  Node node{kind, dice_.below(Word{1} << (ways - 1)), {expression(context, 1, {any_integer()})}};
  std::generate_n(std::back_inserter(node.children), ways, [&] { return block(fill(inside)); });
  return node;
}

// If the context is uniform, all of a group's work-items take it.
std::optional<Node> Builder::jump(const Context& context) {
  const std::vector<Word>& labels = context.is_uniform ? context.labels : context.own_labels;
  const bool may_leave = context.is_uniform ? context.in_loop : context.may_leave_loop;
  const Percent to_return = context.is_uniform   ? 25
                            : scope_.is_kernel() ? policy_.early_return
                                                 : policy_.return_from_function;
  std::optional<Node> taken;
  if (!labels.empty() && (context.is_uniform || dice_.chance(policy_.jump))) {
    taken = {Kind::jump, dice_.any(labels)};
  } else if (may_leave && (context.is_uniform || dice_.chance(policy_.jump))) {
    taken = {dice_.coin() ? Kind::leave : Kind::next};
  } else if (context.depth > 0 && (context.may_return || context.is_uniform) && dice_.chance(to_return)) {
    taken = give(context);
  }
  return taken ? std::optional(when(condition(context), {std::move(*taken)})) : std::nullopt;
}

Node Builder::statement(const Context& context) {
  std::optional<Node> drawn = jump(context);
  const Kind kind = drawn ? Kind::assign : dice_.any(policy_.kinds);
  if (kind == Kind::point) drawn = point(context);
  if (kind == Kind::copy) drawn = copy();
  if (kind == Kind::atomic) drawn = atomic(context, false);
  if (kind == Kind::print) drawn = print(context);
  if (kind == Kind::call && scope_.nesting < 2) drawn = call(context, false);
  const bool has_room = context.depth + context.labels.size() / 2 + (dice_.coin() ? 1 : 0) < deepest;
  if (kind >= Kind::branch && has_room)
    drawn = structure(kind, context, [&](const Context& inside) { return statements(inside, dice_.between(1, 2)); });
  return drawn ? std::move(*drawn) : assignment(context);
}

Nodes Builder::statements(const Context& context, std::size_t count) {
  Nodes drawn;
  for (; count > 0; --count) {
    const bool is_skeleton = policy_.has_skeletons && context.depth == 0 && dice_.chance(policy_.skeleton);
    append(drawn, is_skeleton ? skeleton(context, false) : Nodes{statement(context)});
  }
  return drawn;
}

// Each work-item writes its own element, and then reads any.
Nodes Builder::exchange(Context context) {
  const bool is_global = policy_.has_buffers && dice_.coin();
  const auto array = find([&](const Symbol& one) {
    return one.use == Use::variable && one.share > 0 && one.order == no_symbol &&
           (one.space == Space::global) == is_global;
  });
  if (!array) return {barrier()};
  const Node fence{Kind::barrier, is_global ? 1U : 0U};
  Node own = program_.element(*array, {slot(*array, constant(0))});
  Nodes drawn{assign(own, expression(context, 1, own.type)), fence};
  context.reads_others = true;
  if (is_global) {
    // Of the same row of its group.
    const Node first = operation("subtract", {query(Query::id), query(Query::local_id)});
    const Node along = operation("remainder", {masked(context, 255), query(Query::local_size)});
    own.children[0].children[0] = operation("add", {first, along});
    drawn.push_back(keep(own));
  } else {
    drawn.push_back(statement(context));
  }
  const auto common = find([](const Symbol& one) { return one.use == Use::uniform; });
  if (common && !is_global && dice_.chance(25))
    drawn.push_back(assign(program_.element(*common), program_.element(*array, {query(Query::last_own)})));
  drawn.push_back(fence);
  return drawn;
}

Node Builder::collective(const Context& context) {
  if (policy_.has_pooled_atomics && dice_.coin()) {
    if (std::optional<Node> pooled = atomic(context, true)) return std::move(*pooled);
  }
  const Word row = dice_.any(policy_.collectives);
  const ValueType type{dice_.any(std::array{&int32, &uint32, &uint32, &int64, &uint64})};
  const bool is_partial = collectives()[row].may_be_partial && dice_.coin();
  const bool has_second = collectives()[row].text.find("$y") != std::string_view::npos;
  return {Kind::collective,
          row,
          {plain_target(), expression(context, 1, type), has_second ? index_below(context, 4) : constant(0),
           is_partial ? condition(context) : constant(1)},
          type};
}

// Statements that all of a group's work-items reach together.
Nodes Builder::together(const Context& context, std::size_t count) {
  const Context uniform = as_uniform(context);
  const auto has = [&](Kind kind) { return std::ranges::count(policy_.kinds, kind) > 0; };
  Nodes drawn;
  for (; count > 0; --count) {
    const Word draw = dice_.below(context.depth < 2 ? 12 : 8);
    if (!policy_.collectives.empty() && dice_.chance(30)) {
      drawn.push_back(collective(context));
    } else if (policy_.has_skeletons && scope_.is_kernel() && context.depth < 2 && dice_.chance(policy_.skeleton)) {
      append(drawn, skeleton(context, true));
    } else if (has(Kind::call) && scope_.nesting < 2 && dice_.chance(15)) {
      drawn.push_back(call(context, true));
    } else if (draw < 2) {
      drawn.push_back(statement(context));
    } else if (draw < 4) {
      append(drawn, exchange(context));
    } else if (draw == 4) {
      drawn.push_back(barrier());
    } else if (draw == 5) {
      append(drawn, reduction(context));
    } else if (draw < 8) {
      const auto common = find([](const Symbol& one) { return one.use == Use::uniform; });
      std::optional<Node> jumps = draw == 6 ? jump(uniform) : std::nullopt;
      drawn.push_back(jumps ? std::move(*jumps)
                            : assign(program_.element(common.value_or(no_symbol)), expression(uniform, 1)));
    } else {
      const Kind other = has(Kind::region) && context.labels.empty() ? Kind::region : Kind::loop;
      const Kind kind = dice_.any(std::array{Kind::loop, Kind::loop, other, Kind::branch, Kind::branch, Kind::choice});
      drawn.push_back(structure(kind, uniform, [&](const Context& inside) {
        return together(inside, kind == Kind::choice ? 1 : dice_.between(1, 3));
      }));
    }
  }
  return drawn;
}

}  // namespace gpuassay::generator
