// Draws expressions, and the places that statements change.

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "generator/builder.hpp"

namespace gpuassay::generator {

Node narrowed(Node operand, const ValueType& type) {
  const Type& scalar = *type.scalar;
  const int bits = scalar.is_float() ? scalar.digits : scalar.bits;
  if (bits <= 16) return operation("and", {std::move(operand), constant(bits < 11 ? 7 : 31)}, {&uint8, type.width});
  const Type& narrow = (bits >= 53                       ? int16
                        : bits == 32 && scalar.is_signed ? int16
                                                         : int8)
                           .as_integer(scalar.is_signed);
  return operation("convert", {std::move(operand)}, {&narrow, type.width});
}

ValueType Builder::any_type() {
  const bool is_float = !policy_.floats.empty() && dice_.chance(policy_.float_type);
  ValueType type{is_float ? dice_.any(policy_.floats) : any_integer()};
  // CUDA's halves are classes, and so cannot be everywhere that a lane can.
  const bool may_be_vector = !policy_.widths.empty() && !(type.scalar == &float16 && target_.is_cuda());
  if (may_be_vector && dice_.chance(policy_.vector_type)) type.width = dice_.any(policy_.widths);
  return type;
}

Word Builder::edge(const Type& type) {
  const Word near = dice_.below(3) - 1;
  const Word power = Word{1} << dice_.below(type.bits);
  const Word value = dice_.any(std::array{near, near, dice_.below(33), type.sign_bit(), type.sign_bit() + near,
                                          power + near, 0 - power, Word{0xFF} << 8 * dice_.below(4)});
  return static_cast<Word>(wrap(type.as_integer(true), value));
}

Node Builder::any_constant() {
  const Type* type = any_integer();
  return constant((dice_.chance(policy_.random_constant) ? dice_.word() : edge(*type)) & type->mask(), type);
}

Node Builder::any_id(bool is_uniform) {
  using enum Query;
  constexpr std::array common{group_id, group_id, global_size, local_size, groups, offset, dimensions};
  constexpr std::array single{global_id, global_id, global_id, local_id, id, own};
  const Query asked = is_uniform || dice_.coin() ? dice_.any(common) : dice_.any(single);
  const Word axis = dice_.below(policy_.has_ids ? std::min<std::size_t>(program_.grid.dimensions + 1, 3) : 1);
  return query(asked, axis, dice_.any(std::array{&uint64, &uint32, &int32}));
}

Node Builder::group_size() {
  const bool is_asked = program_.grid.dimensions == 1 && dice_.chance(67);
  return is_asked ? query(Query::local_size, 0, &uint64) : query(Query::fixed_size);
}

Node Builder::slot(SymbolId shared, Node element) {
  const Symbol& whole = symbol(shared);
  Node owner = query(whole.space == Space::local ? Query::own : Query::id);
  if (whole.space == Space::local && program_.grid.dimensions == 1 && dice_.coin())
    owner = query(Query::local_id, 0, &uint64);
  if (whole.order != no_symbol) owner = program_.element(whole.order, {slot(whole.order, constant(0))});
  return {Kind::slot, whole.share, {std::move(owner), std::move(element)}};
}

Node Builder::masked(const Context& context, Word mask, const Type* type) {
  Context inner = context;
  ++inner.index_depth;
  return operation("and", {expression(inner, context.index_depth == 0 ? 1 : 0), constant(mask)}, {type});
}

Node Builder::index_below(const Context& context, std::size_t count) {
  if (count == 1 || context.index_depth > 1 || dice_.chance(policy_.constant_index))
    return constant(dice_.below(count));
  const Type* type = count <= 128 ? any_integer() : &int32;
  const bool is_own = scope_.is_kernel() && !context.is_uniform;
  if (count >= least_table && indices_ != no_symbol && is_own && dice_.chance(policy_.gathered_index)) {
    Node loaded = program_.element(indices_, {slot(indices_, constant(0))});
    return operation("add", {std::move(loaded), index_below(context, count - least_table + 1)}, {type});
  }
  if (count > 1000)
    return operation("add", {masked(context, 63), constant(dice_.below(count - 63))},
                     {dice_.coin() ? &int32 : &uint64});
  if (dice_.chance(60)) return masked(context, std::bit_floor(count) - 1, type);
  const bool divides = dice_.coin();
  return operation(divides ? "remainder" : "min", {masked(context, 127), constant(divides ? count : count - 1)},
                   {type});
}

// For `reach` elements.
Node Builder::index_into(const Context& context, SymbolId id, std::size_t reach, bool writes) {
  const Symbol& whole = symbol(id);
  const bool is_anyones = context.reads_others && whole.space == Space::local && !writes;
  if (whole.share > 0 && !is_anyones) return slot(id, index_below(context, whole.share - reach + 1));
  Node index = index_below(context, whole.extent - reach + 1);
  if (back_ == no_symbol || !scope_.is_kernel() || !dice_.chance(policy_.far_index)) return index;
  // The compiler cannot know that the sum is small.
  const ValueType type = symbol(back_).type;
  return operation(
      "sum", {operation("sum", {program_.element(back_), std::move(index)}, type), constant(far_, type.scalar)}, type);
}

Node Builder::access(const Context& context, SymbolId id, bool writes) {
  const Symbol& whole = symbol(id);
  if (whole.use == Use::texture) {
    Nodes coordinates(whole.image.size(), constant(0));
    std::ranges::generate(coordinates, [&] { return operation("subtract", {index_below(context, 10), constant(2)}); });
    return swizzle({Kind::texel, 0, std::move(coordinates), {&int32.as_integer(whole.type.scalar->is_signed), 4}, id},
                   policy_.widths.empty() ? 1 : dice_.any(policy_.widths), false);
  }
  const int width = policy_.widths.empty() ? 0 : dice_.any(policy_.widths);
  const bool has_room = width > 0 && std::cmp_greater_equal(whole.share > 0 ? whole.share : whole.extent, width);
  // Without cl_khr_fp16's own loads, a half is only storage.
  if (has_room && !whole.type.is_vector() && !whole.is_volatile && whole.type.scalar != &float16 && dice_.coin())
    return {Kind::lanes, 0, {index_into(context, id, width, writes)}, {whole.type.scalar, width}, id};
  Node element = program_.element(id, whole.extent == 0 ? Nodes() : Nodes{index_into(context, id, 1, writes)});
  if (!element.type.is_vector() || whole.use == Use::canvas || !dice_.chance(policy_.rearranged_lanes)) return element;
  const int lanes = dice_.any(std::array{1, 1, 2, 3, 4, 8});
  return swizzle(std::move(element), lanes <= whole.type.width ? lanes : 1, writes);
}

// Nothing if the pointer could not reach its elements there.
std::optional<Node> Builder::address_for(const Context& context, const Symbol& pointer, SymbolId base) {
  const Symbol& whole = symbol(base);
  const std::size_t reach = (pointer.bytes() + whole.type.bytes() - 1) / whole.type.bytes();
  const std::size_t step = std::max<std::size_t>(pointer.type.bytes() / whole.type.bytes(), 1);
  if (reach > (whole.share > 0 ? whole.share : whole.elements())) return std::nullopt;
  Node address{Kind::address, 0, {}, {}, base};
  if (step > 1 && whole.share == 0) {
    address.children = {
        operation("multiply", {index_below(context, (whole.extent - reach) / step + 1), constant(step)})};
  } else if (whole.extent > 0) {
    address.children = {index_into(context, base, reach, true)};
  }
  return address;
}

Node Builder::swizzle(Node vector, int width, bool is_written) {
  const int source = vector.type.width;
  std::vector<Word> lanes(source);
  std::iota(lanes.begin(), lanes.end(), 0);
  const bool is_half = 2 * width == source && dice_.coin();
  const Word half = dice_.below(4);
  Node node{Kind::swizzle, 0, {}, {vector.type.scalar, width}};
  for (int lane = 0; lane < width; ++lane) {
    if (is_written) std::swap(lanes.at(lane), lanes.at(lane + dice_.below(source - lane)));
    const Word of_half = half < 2 ? half * width + lane : Word{2} * lane + half - 2;
    node.value |= (is_half ? of_half : is_written ? lanes.at(lane) : dice_.below(source)) << 4 * lane;
  }
  node.children.push_back(std::move(vector));
  return node;
}

Node Builder::compose(const Context& context, int depth, const ValueType& type) {
  Node node{Kind::compose, 0, {}, type};
  for (int left = type.width; left > 0;) {
    const int drawn = dice_.any(std::array{1, 1, 2, 3, 4, 8});
    const int width = drawn <= left && drawn < type.width ? drawn : 1;
    Node part = type.width > 4 ? leaf(context) : expression(context, depth, {type.scalar, width});
    node.children.push_back(part.type.width == width ? std::move(part) : swizzle(std::move(part), width, false));
    left -= width;
  }
  return node;
}

Node Builder::leaf(const Context& context) {
  if (dice_.chance(policy_.constant_leaf)) return any_constant();
  const std::vector<SymbolId>& counters = context.is_uniform ? context.uniform_counters : context.counters;
  if (!counters.empty() && dice_.chance(policy_.counter_leaf * (context.is_uniform ? 3 : 1)))
    return program_.element(dice_.any(counters));
  if (dice_.chance(policy_.has_ids || context.is_uniform ? policy_.id_leaf : policy_.has_groups ? 6 : 0))
    return any_id(context.is_uniform);
  if (context.is_uniform) {
    const auto found = find([](const Symbol& one) {
      return one.use == Use::uniform || (one.use == Use::input && one.share == 0 && !one.is_pointer);
    });
    if (found && (!scope_.is_kernel() || dice_.chance(67))) return access(context, *found, false);
    return scope_.is_kernel() ? program_.element(Program::in, {constant(0)}) : any_constant();
  }
  const bool wants_local = context.reads_others && dice_.coin();
  const bool wants_memory = wants_local || dice_.chance(policy_.memory_leaf);
  auto found = find([&](const Symbol& one) {
    const bool is_readable = one.use <= Use::input || one.use == Use::texture;
    return is_readable && !one.is_volatile && one.is_plain_variable() != wants_memory &&
           (!wants_local || one.space == Space::local);
  });
  if (!found)
    found =
        find([](const Symbol& one) { return one.use == Use::variable && one.is_plain_variable() && !one.is_volatile; });
  return found ? access(context, *found, false) : any_constant();
}

Node Builder::operand(const Context& context, char letter, int depth, const ValueType& type) {
  const int bits = type.scalar->bits;
  if (letter == 's')
    return dice_.chance(policy_.computed_distance) ? masked(context, bits - 1) : constant(dice_.below(bits));
  if (letter == 'd') {
    if (dice_.chance(policy_.computed_divisor)) return operation("or", {masked(context, 126), constant(1)});
    const Word divisor = dice_.coin() ? dice_.between(2, 101) : edge(*type.scalar) & type.scalar->mask();
    return constant(divisor == 0 || divisor == type.scalar->mask() ? 7 : divisor, type.scalar);
  }
  if (dice_.chance(policy_.constant_operand)) return any_constant();
  if (dice_.chance(policy_.masked_operand))
    return masked(context, dice_.any(std::array<Word, 7>{1, 7, 31, 0xFF, 0xFFFF, 0xFFFFFF, 0x7FFFFFFF}));
  if (dice_.chance(policy_.uniform_operand)) return leaf(as_uniform(context));
  if (letter == 'r') depth = depth > 0 && dice_.chance(policy_.leaf_operand) ? 1 : 0;
  return expression(context, letter == 'e' && dice_.chance(policy_.leaf_operand) ? 0 : depth, type);
}

// It has no operands yet. Its type is the one that was asked for, unless the operation is not for that.
Node Builder::draw_operation(ValueType type) {
  const bool is_float = type.scalar->is_float();
  for (int tries = 0; tries < 8 && (is_float || !dice_.chance(policy_.basic_operation)); ++tries) {
    const Word place = dice_.any(is_float ? policy_.float_operations : policy_.operations);
    const Operation& row = operations()[place];
    ValueType taken = type;
    while (!is_float && !is_among(*taken.scalar, row.types)) {
      taken.scalar = dice_.any(integer_types);
    }
    if (row.takes(taken)) return {Kind::operation, place, {}, taken};
  }
  return is_float ? operation("least", {}, type) : Node{Kind::operation, dice_.below(basic_operations), {}, type};
}

// Neighbours mostly have one type, as in the idioms that compilers look for.
Node Builder::expression(const Context& context, int depth, ValueType type) {
  const int width = type.width;
  if (depth > 0 && dice_.chance(policy_.other_type)) type = any_type();
  Node node{Kind::constant};
  if (depth == 0 || dice_.chance(policy_.early_leaf)) {
    node = leaf(context);
  } else if (type.is_vector() && dice_.chance(policy_.rearranged_lanes)) {
    node = dice_.coin() ? compose(context, depth - 1, type)
                        : swizzle(expression(context, depth - 1, type), type.width, false);
  } else {
    node = draw_operation(type);
    const Operation& row = operations()[node.value];
    const Integer most =
        node.type.scalar->is_float() ? Integer{1} << node.type.scalar->digits : node.type.scalar->highest();
    const bool can_overflow = row.operands.find_first_of("sd") == std::string_view::npos &&
                              !row.result({most, most, most, *node.type.scalar});
    const bool narrows = can_overflow && dice_.chance(policy_.narrowed_operands);
    for (const char letter : row.operands) {
      Node child = operand(context, letter, depth - 1, node.type);
      node.children.push_back(narrows ? narrowed(std::move(child), node.type) : std::move(child));
    }
  }
  return node.type.is_vector() && node.type.width != width ? swizzle(std::move(node), width, false) : node;
}

Node Builder::condition(const Context& context) {
  if (dice_.coin()) return masked(context, dice_.between(1, 3));
  const ValueType type{any_type().scalar};
  const char* name = dice_.any(std::array{"less", "at_least", "equal", "unequal"});
  return operation(name, {expression(context, 1, type), leaf(context)}, type);
}

}  // namespace gpuassay::generator
