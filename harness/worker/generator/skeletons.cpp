// The skeletons of real kernels, with generated parts inside.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "generator/builder.hpp"

namespace gpuassay::generator {
namespace {

Node plus(Node x, Node y) {
  return operation("add", {std::move(x), std::move(y)});
}

Node times(Node x, Word y) {
  return operation("multiply", {std::move(x), constant(y)});
}

Node own() {
  return query(Query::own);
}

}  // namespace

// Makes a variable depend on it.
Node Builder::keep(Node value) {
  const Node place = plain_target();
  return assign(place, combination(place, std::move(value), place.type));
}

Node Builder::combination(Node x, Node y, const ValueType& type) {
  if (type.scalar->is_float()) return operation("least", {std::move(x), std::move(y)}, type);
  return {Kind::operation, dice_.below(basic_operations), {std::move(x), std::move(y)}, type};
}

// A tree over one local array or two, with a stride that doubles or halves.
Nodes Builder::reduction(const Context& context) {
  std::set<SymbolId> arrays;
  for (int count = 0; count < 2; ++count) {
    const auto found =
        find([](const Symbol& one) { return one.space == Space::local && one.use == Use::variable && one.share > 0; });
    if (found) arrays.insert(*found);
  }
  const bool doubles = std::has_single_bit(program_.grid.group_size()) && dice_.coin();
  const Node id = program_.grid.dimensions == 1 && dice_.coin() ? query(Query::local_id, 0, &uint64) : own();
  const auto round = [&](const Context& inside) {
    const Node stride = counter(inside);
    Nodes steps;
    for (const SymbolId array : arrays) {
      const Node first = program_.element(array, {id});
      steps.push_back(assign(first, combination(first, program_.element(array, {plus(id, stride)}), first.type)));
    }
    const Node rest = operation("remainder", {id, plus(stride, stride)});
    Nodes body{
        when(doubles ? operation("equal", {rest, constant(0)}) : operation("less", {id, stride}), std::move(steps))};
    body.insert(dice_.coin() ? body.begin() : body.end(), barrier());
    return body;
  };
  const Node size = group_size();
  const Node tree = doubles ? loop(as_uniform(context), Loop::doubling, constant(1), size, constant(1), round)
                            : loop(as_uniform(context), Loop::halving, operation("shift_right", {size, constant(1)}),
                                   constant(0), constant(1), round);
  return {barrier(), tree, barrier()};
}

// In each round, every work-item takes in the one that is a stride before it.
Nodes Builder::scan(const Context& context) {
  const ValueType type{any_type().scalar};
  const SymbolId array = add_local_array(type, program_.grid.group_size(), 1, Use::reserved);
  const Node mine = program_.element(array, {own()});
  const Node running = program_.element(add_variable(type, Use::reserved));
  Nodes drawn{assign(running, expression(context, 2, type))};
  const Node size = group_size();
  drawn.push_back(loop(as_uniform(context), Loop::doubling, constant(1), size, constant(1), [&](const Context& inside) {
    const Node earlier = program_.element(array, {operation("subtract", {own(), counter(inside)})});
    const Node step = assign(running, combination(earlier, running, type));
    return Nodes{assign(mine, running), barrier(), when(operation("at_least", {own(), counter(inside)}), {step}),
                 barrier()};
  }));
  drawn.push_back(keep(running));
  return drawn;
}

// A tile with a halo, which the first work-items fill.
Nodes Builder::stencil(const Context& context) {
  const ValueType type{any_type().scalar};
  const std::size_t size = program_.grid.group_size();
  const Word radius = dice_.between(1, 2);
  const SymbolId tile = add_local_array(type, size + 2 * radius, 0, Use::reserved);
  const auto at = [&](Word shift) { return program_.element(tile, {plus(own(), constant(shift))}); };
  Nodes drawn{assign(at(radius), expression(context, 2, type)),
              when(operation("less", {own(), constant(radius)}),
                   {assign(at(0), leaf(context)), assign(at(size + radius), leaf(context))}),
              barrier()};
  Node value = at(0);
  for (Word shift = 1; shift <= 2 * radius; ++shift) {
    Node next = draw_operation(type);
    const std::string_view letters = operations()[next.value].operands;
    next.children = {value, at(shift), any_constant()};
    next.children.resize(letters.size(), constant(0));
    value = letters == "ee" || letters == "eee" ? next : combination(value, at(shift), type);
  }
  append(drawn, {keep(value), barrier()});
  return drawn;
}

// Each work-item has one element of a product of matrices, which are brought in tile by tile.
Nodes Builder::tiled_product(const Context& context) {
  const ValueType type{any_type().scalar};
  const std::size_t size = program_.grid.group_size();
  const std::size_t side = std::gcd(size, std::bit_floor(static_cast<std::size_t>(std::sqrt(size))));
  const SymbolId left = add_local_array(type, size, 1, Use::reserved);
  const SymbolId right = add_local_array(type, size, 1, Use::reserved);
  const Node sum = program_.element(add_variable(type, Use::reserved));
  const Node row = operation("divide", {own(), constant(side)});
  const Node column = operation("remainder", {own(), constant(side)});
  const auto multiply = [&](const Context& inside) {
    const Node x = program_.element(left, {plus(times(row, side), counter(inside))});
    const Node y = program_.element(right, {plus(times(counter(inside), side), column)});
    return Nodes{assign(sum, operation(type.scalar->is_float() ? "product_sum" : "multiply_add", {x, y, sum}, type))};
  };
  const auto load = [&](const Context& inside, SymbolId tile) {
    Node value = expression(inside, 1, type);
    // Floats stay exact.
    if (type.scalar->is_float()) value = operation("and", {value, constant(type.scalar == &float16 ? 3 : 255)});
    return assign(program_.element(tile, {own()}), value);
  };
  const Node tiles = counted(as_uniform(context), dice_.between(2, 3), [&](const Context& inside) {
    return Nodes{load(inside, left), load(inside, right), barrier(), counted(inside, side, multiply), barrier()};
  });
  return {assign(sum, constant(0)), tiles, keep(sum)};
}

// Bins in local memory are cleared, counted into, and added to global ones.
Nodes Builder::histogram(const Context& context) {
  const SymbolId bins = add_local_array({}, least_table, 0, Use::reserved);
  const SymbolId totals = add_buffer("totals", {.space = Space::global, .use = Use::reserved, .extent = least_table});
  const auto add_to = [&](SymbolId array, Node index, Node amount) {
    return Node{Kind::atomic, 0, {program_.element(array, {std::move(index)}), std::move(amount)}};
  };
  const auto for_each_bin = [&](const Fill& fill) {
    return loop(context, Loop::rising, own(), constant(least_table), group_size(), fill);
  };
  return {for_each_bin([&](const Context& inside) {
            return Nodes{assign(program_.element(bins, {counter(inside)}), constant(0))};
          }),
          barrier(),
          any_loop(context,
                   [&](const Context& inside) {
                     Node bin = index_below(inside, least_table);
                     return Nodes{add_to(bins, std::move(bin), dice_.coin() ? constant(1) : leaf(inside))};
                   }),
          barrier(),
          for_each_bin([&](const Context& inside) {
            return Nodes{add_to(totals, counter(inside), program_.element(bins, {counter(inside)}))};
          }),
          barrier()};
}

// Rounds of additions, rotations and exclusive ors over a few words.
Nodes Builder::hash_rounds(const Context& context) {
  const ValueType type{dice_.chance(67) ? &uint32 : &uint64, any_type().width};
  Nodes words;
  Nodes drawn;
  for (Word count = dice_.between(2, 4); count > 0; --count) {
    words.push_back(program_.element(add_variable(type, Use::reserved)));
    drawn.push_back(assign(words.back(), leaf(context)));
  }
  drawn.push_back(counted(context, dice_.between(2, 12), [&](const Context& inside) {
    Nodes round;
    for (std::size_t place = 0; place < words.size(); ++place) {
      const Node& word = words[place];
      const Node& other = words[(place + 1) % words.size()];
      const Word distance = dice_.between(1, type.scalar->bits - 1);
      const Node added = dice_.coin() ? constant(dice_.word(), type.scalar) : leaf(inside);
      const Node sum = operation(dice_.chance(75) ? "add" : "multiply", {other, added}, type);
      round.push_back(assign(word, operation(dice_.coin() ? "add" : "xor", {word, sum}, type)));
      const Node high = operation("shift_left", {word, constant(distance)}, type);
      const Node low = operation("shift_right", {word, constant(type.scalar->bits - distance)}, type);
      round.push_back(
          assign(word, dice_.chance(75) ? operation("or", {high, low}, type) : operation("xor", {word, low}, type)));
    }
    return round;
  }));
  for (const Node& word : words) {
    drawn.push_back(keep(word));
  }
  return drawn;
}

// A sum, a difference or a multiple of a number of several limbs, with the carry in a wider type or from comparisons.
Nodes Builder::wide_arithmetic(const Context& context) {
  const bool compares = dice_.coin();
  const bool subtracts = dice_.coin();
  const ValueType limb{compares && dice_.coin() ? &uint64 : &uint32};
  const std::size_t limbs = dice_.between(2, 6);
  Nodes first(limbs, constant(0));
  std::ranges::generate(first, [&] { return first_value(limb); });
  const SymbolId number = declare("limbs", {.type = limb, .extent = limbs}, first);
  const Node carry = program_.element(add_variable({compares ? limb.scalar : &uint64}, Use::reserved));
  const Node other = program_.element(add_variable(limb, Use::reserved));
  const Node partial = program_.element(add_variable(limb, Use::reserved));
  const char* name = subtracts ? "subtract" : "add";
  const auto step = [&](const Context& inside, const Node& index) -> Nodes {
    const Node digit = program_.element(number, {index});
    const Node load = assign(other, leaf(inside));
    if (!compares) {
      return {load, assign(carry, operation("wide_multiply_add", {digit, other, carry}, carry.type)),
              assign(digit, carry), assign(carry, operation("shift_right", {carry, constant(32)}, carry.type))};
    }
    const Node first_carry = operation("less", {subtracts ? digit : partial, other}, limb);
    const Node second_carry = operation("less", {subtracts ? partial : digit, carry}, limb);
    return {load, assign(partial, operation(name, {digit, other}, limb)), assign(other, first_carry),
            assign(digit, operation(name, {partial, carry}, limb)),
            assign(carry, operation("or", {other, second_carry}, limb))};
  };
  Nodes drawn{assign(carry, constant(0))};
  const bool is_unrolled = limbs <= 3 && dice_.coin();
  for (std::size_t place = 0; is_unrolled && place < limbs; ++place) {
    append(drawn, step(context, constant(place)));
  }
  if (!is_unrolled)
    drawn.push_back(counted(context, limbs, [&](const Context& inside) { return step(inside, counter(inside)); }));
  drawn.push_back(keep(carry));
  return drawn;
}

Nodes Builder::skeleton(const Context& context, bool is_together) {
  constexpr std::array all{std::pair("hash", &Builder::hash_rounds),
                           std::pair("wide", &Builder::wide_arithmetic),
                           std::pair("scan", &Builder::scan),
                           std::pair("stencil", &Builder::stencil),
                           std::pair("product", &Builder::tiled_product),
                           std::pair("histogram", &Builder::histogram)};
  // Each takes local memory of its own.
  const bool has_room = is_together && names_["m"] < 5;
  const auto& [name, draw] = all.at(dice_.below(has_room ? all.size() : 2));
  program_.skeletons.insert(name);
  return (this->*draw)(context);
}

// A large private array, and in a group nearly all of the local memory that the device has.
Nodes Builder::fill_memory() {
  const ValueType type{any_integer()};
  const std::size_t extent = dice_.any(std::array<std::size_t, 3>{64, 256, 1024});
  const SymbolId array = declare("array", {.type = type, .use = Use::reserved, .extent = extent});
  Nodes drawn{counted({}, extent, [&](const Context& inside) {
    return Nodes{
        assign(program_.element(array, {counter(inside)}), operation("add", {counter(inside), leaf(inside)}, type))};
  })};
  const Node changed = program_.element(array, {masked({}, extent - 1)});
  drawn.push_back(assign(changed, expression({}, 2, type)));
  // Drivers keep a little for themselves.
  std::size_t taken = 2 * KiB;
  for (const Symbol& other : program_.symbols) {
    if (other.space == Space::local && !other.is_pointer) taken += other.bytes();
  }
  const std::size_t size = program_.grid.group_size();
  const std::size_t room = std::min(target_.device.local_memory_bytes, 4 * MiB);
  if (policy_.has_groups && room >= taken + size * type.bytes()) {
    const std::size_t share = (room - taken) / size / type.bytes();
    const SymbolId rest = add("m", {.type = type,
                                    .space = Space::local,
                                    .use = Use::reserved,
                                    .extent = share * size,
                                    .share = share,
                                    .is_parameter = true});
    Node last = program_.element(rest, {slot(rest, constant(share - 1))});
    append(drawn, {assign(last, leaf({})), barrier()});
    last.children[0].children[0] = operation("remainder", {plus(own(), constant(1)), query(Query::fixed_size)});
    drawn.push_back(keep(last));
  }
  drawn.push_back(keep(program_.element(array, {masked({}, extent - 1)})));
  return drawn;
}

}  // namespace gpuassay::generator
