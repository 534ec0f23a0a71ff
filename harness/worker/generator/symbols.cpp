// Furnishes a kernel or a function with variables, and the kernel with its parameters.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "generator/builder.hpp"

namespace gpuassay::generator {
namespace {

// Memory that the host lays out has no vectors of three.
ValueType storable(ValueType type) {
  return {type.scalar, type.width == 3 ? 4 : type.width};
}

}  // namespace

bool can_be_pointed_to(const Program& program, const Symbol& symbol) {
  const bool is_in_union = symbol.record != no_symbol && program.symbols[symbol.record].is_union;
  return (symbol.use == Use::variable || symbol.use == Use::input) && symbol.space <= Space::constant &&
         !symbol.is_volatile && !is_in_union;
}

std::optional<SymbolId> Builder::find(const Filter& filter) {
  std::vector<SymbolId> found;
  std::ranges::copy_if(scope_.symbols, std::back_inserter(found), [&](SymbolId id) { return filter(symbol(id)); });
  return found.empty() ? std::nullopt : std::optional(dice_.any(found));
}

SymbolId Builder::add(const std::string& stem, Symbol symbol) {
  if (symbol.name.empty()) symbol.name = fmt::format("{}{}", stem, names_[stem]++);
  program_.symbols.push_back(std::move(symbol));
  return scope_.symbols.emplace_back(program_.symbols.size() - 1);
}

SymbolId Builder::declare(const std::string& stem, Symbol symbol, Nodes values) {
  const SymbolId id = add(stem, std::move(symbol));
  scope_.declarations.push_back({Kind::declare, 0, std::move(values), {}, id});
  return id;
}

Word Builder::datum() {
  return dice_.coin() ? edge(*any_integer()) : dice_.coin() ? dice_.word() : dice_.below(256);
}

SymbolId Builder::add_buffer(const std::string& stem, Symbol symbol) {
  symbol.is_parameter = true;
  symbol.is_read_only = symbol.use == Use::input || symbol.use == Use::texture || symbol.is_read_only;
  symbol.is_restricted = symbol.space == Space::global && policy_.has_buffers && dice_.coin();
  if (symbol.data.empty() && symbol.use != Use::result) {
    symbol.data.resize(symbol.elements() * symbol.type.stored_lanes());
    std::ranges::generate(symbol.data, [&] { return datum(); });
  }
  return add(stem, std::move(symbol));
}

SymbolId Builder::add_shared_buffer(const std::string& stem, ValueType type, Use use, std::size_t share) {
  return add_buffer(
      stem,
      {.type = type, .space = Space::global, .use = use, .extent = share * program_.grid.items(), .share = share});
}

SymbolId Builder::add_local_array(ValueType type, std::size_t extent, std::size_t share, Use use) {
  return declare("m", {.type = type, .space = Space::local, .use = use, .extent = extent, .share = share});
}

SymbolId Builder::add_bins() {
  const Atomic& row = atomics()[dice_.below(atomics().size() - 2)];
  const Type* type = policy_.has_wide_atomics ? &uint64 : row.takes_signed && dice_.coin() ? &int32 : &uint32;
  const SymbolId bins =
      add_buffer("bins", {.type = {type}, .space = Space::global, .use = Use::bins, .extent = least_table});
  order_classes_[bins] = row.order_class;
  return bins;
}

Node Builder::first_value(const ValueType& type) {
  if (!scope_.is_kernel()) {
    const auto parameter = find([](const Symbol& one) { return one.is_plain_variable() && one.name[0] == 'x'; });
    return parameter ? program_.element(*parameter) : any_constant();
  }
  const auto is_source = [&](const Symbol& one) {
    return one.use == Use::input && one.share == 1 && one.type == storable(type);
  };
  if (!type.is_vector()) {
    const Word word = names_["in"]++ % symbol(Program::in).share;
    return program_.element(Program::in, {slot(Program::in, constant(word))});
  }
  const std::optional<SymbolId> found = dice_.coin() ? find(is_source) : std::nullopt;
  const SymbolId source = found ? *found : add_shared_buffer("g", storable(type), Use::input, 1);
  return program_.element(source, {slot(source, constant(0))});
}

SymbolId Builder::add_variable(ValueType type, Use use) {
  const bool is_volatile =
      policy_.has_volatiles && use == Use::variable && !type.is_vector() && type.scalar != &float16 && dice_.chance(33);
  Node value = use == Use::variable ? first_value(type) : constant(0);
  return declare(use == Use::uniform ? "u" : "v", {.type = type, .use = use, .is_volatile = is_volatile},
                 {std::move(value)});
}

// Two structs of one type, or a union whose members have one size.
void Builder::add_records(bool is_union) {
  std::vector<Symbol> members(dice_.between(2, 4));
  for (std::size_t place = 0; place < members.size(); ++place) {
    Symbol& member = members[place] = {.name = fmt::format("m{}", place), .type = any_type()};
    member.extent = dice_.any(std::array<std::size_t, 4>{0, 0, 2, 3});
    if (!is_union) continue;
    member.type = {dice_.any(integer_types), member.type.is_vector() ? 2 : 1};
    member.extent = member.type.bytes() == 16 ? 0 : 16 / member.type.bytes();
  }
  SymbolId twin = no_symbol;
  for (int count = is_union ? 1 : 2; count > 0; --count) {
    const SymbolId id = add("s", {.use = Use::record, .is_union = is_union, .twin = twin});
    for (Symbol member : members) {
      member.record = id;
      const SymbolId added = add("", std::move(member));
      program_.symbols[id].members.push_back(added);
    }
    Nodes values;
    for (const SymbolId part : program_.initialised_by(id)) {
      values.push_back(first_value(ValueType(symbol(part).type)));
    }
    scope_.declarations.push_back({Kind::declare, 0, std::move(values), {}, id});
    twin = id;
  }
}

// A pointer to a part of it, perhaps as bytes, as integers of the other sign, or as vectors.
Symbol Builder::pointer_into(SymbolId base) {
  const Symbol& whole = symbol(base);
  const std::size_t span = whole.share > 0 ? whole.share : whole.elements();
  Symbol pointer{.type = whole.type,
                 .space = whole.space,
                 .use = whole.use,
                 .is_pointer = true,
                 .is_read_only = whole.is_read_only};
  if (!whole.type.scalar->is_float() && whole.type.width != 3 && dice_.chance(policy_.cast_pointer)) {
    const bool may_widen =
        whole.space == Space::global && !whole.is_pointer && span >= least_table && !whole.type.is_vector();
    if (may_widen && dice_.coin()) {
      pointer.type.width = dice_.coin() ? 2 : 4;
    } else {
      pointer.type = dice_.coin()
                         ? ValueType{&uint8}
                         : ValueType{&whole.type.scalar->as_integer(!whole.type.scalar->is_signed), whole.type.width};
    }
  }
  pointer.extent =
      dice_.between(1, std::min<std::size_t>(span * whole.type.bytes() / pointer.type.bytes(), 2 * least_table));
  return pointer;
}

void Builder::add_pointer() {
  const bool wants_array = dice_.chance(75);
  const auto base =
      find([&](const Symbol& one) { return can_be_pointed_to(program_, one) && (one.extent > 0 || !wants_array); });
  if (!base) return;
  const Symbol pointer = pointer_into(*base);
  if (std::optional<Node> address = address_for({}, pointer, *base)) declare("p", pointer, {std::move(*address)});
}

void Builder::add_global_memory() {
  const std::size_t items = program_.grid.items();
  if (policy_.has_buffers || policy_.has_gathers || policy_.has_far_offsets || policy_.has_pointers) {
    const bool is_long = policy_.has_far_offsets && dice_.coin();
    const ValueType type = is_long ? ValueType{any_integer()} : storable(any_type());
    add_buffer("table", {.type = type,
                         .space = Space::global,
                         .use = Use::input,
                         .extent = is_long ? dice_.between(5000, 40'000) : dice_.between(least_table, 100)});
  }
  if (policy_.has_gathers) {
    std::vector<Word> numbers(items);
    std::ranges::generate(numbers, [&] { return dice_.below(least_table); });
    indices_ = add_buffer("indices", {.type = {any_integer()},
                                      .space = Space::global,
                                      .use = Use::input,
                                      .extent = items,
                                      .share = 1,
                                      .data = numbers});
  }
  if (policy_.has_buffers || policy_.has_gathers || policy_.has_atomics) {
    ValueType type = storable(any_type());
    if (type.scalar->is_float() || policy_.has_atomics) type = {&uint32};
    const SymbolId buffer =
        add_shared_buffer("g", type, Use::variable, dice_.any(std::array<std::size_t, 4>{1, 2, 3, 8}));
    program_.symbols[buffer].is_volatile = policy_.has_volatiles && !type.is_vector() && dice_.coin();
    if (policy_.has_gathers) {
      std::vector<Word> order(items);
      std::iota(order.begin(), order.end(), 0);
      for (std::size_t place = 1; place < items; ++place) {
        std::swap(order[place], order[dice_.below(place + 1)]);
      }
      const SymbolId added = add_buffer("order", {.type = {dice_.coin() ? &int32 : &uint16},
                                                  .space = Space::global,
                                                  .use = Use::reserved,
                                                  .extent = items,
                                                  .share = 1,
                                                  .is_read_only = true,
                                                  .data = order});
      program_.symbols[buffer].order = added;
    }
  }
  if (policy_.has_far_offsets) {
    // Around the ends of what instructions hold as an offset.
    far_ = (Word{1} << dice_.any(std::array{12, 15, 16, 19, 20, 21, 23, 24, 29, 31, 32, 40})) - dice_.below(3);
    const Type* type = far_ < Word{1} << 30 && dice_.coin() ? &int32 : &int64;
    back_ = add_buffer("back", {.type = {type}, .space = Space::argument, .use = Use::input, .data = {0 - far_}});
  }
  if (policy_.has_atomics) add_bins();
}

void Builder::add_constants() {
  for (Word count = policy_.has_arguments ? dice_.between(1, 5) : 0; count > 0; --count) {
    ValueType type = any_type();
    if (type.scalar == &float16) type.scalar = &float32;
    add_buffer("a", {.type = type, .space = Space::argument, .use = Use::input});
  }
  if (!policy_.has_constants) return;
  const bool is_parameter = dice_.coin();
  const ValueType type = is_parameter ? storable(any_type()) : ValueType{any_integer()};
  const SymbolId table = add_buffer(
      "c", {.type = type, .space = Space::constant, .use = Use::input, .extent = dice_.between(least_table, 24)});
  program_.symbols[table].is_parameter = is_parameter;
}

void Builder::add_images() {
  constexpr std::size_t most_layers = 256;  // In the embedded profile.
  launch::Extent extent(dice_.between(2, 3));
  std::ranges::generate(extent, [&] { return dice_.between(2, 7); });
  const auto texels = static_cast<std::size_t>(std::reduce(extent.begin(), extent.end(), 1, std::multiplies()));
  const Type* channel = dice_.any(std::array{&uint8, &int8, &uint16, &int16, &uint32, &int32});
  const bool has_arrays = !target_.is_cuda() && policy_.build != Build::oldest_language;
  const auto is_layered = [&] { return has_arrays && dice_.chance(policy_.image_array); };
  add_buffer("picture", {.type = {channel, 4},
                         .space = Space::image,
                         .use = Use::texture,
                         .extent = texels,
                         .has_border = dice_.coin(),
                         .is_layered = is_layered(),
                         .image = extent});
  if (dice_.coin()) return;
  const std::size_t items = program_.grid.items();
  const auto width = static_cast<std::int64_t>(program_.grid.local[0]);
  add_buffer("canvas", {.type = {&uint32, 4},
                        .space = Space::image,
                        .use = Use::canvas,
                        .extent = items,
                        .share = 1,
                        .is_layered = items / program_.grid.local[0] <= most_layers && is_layered(),
                        .image = {width, static_cast<std::int64_t>(items) / width}});
}

void Builder::furnish() {
  if (scope_.is_kernel()) {
    add_global_memory();
    add_constants();
    if (policy_.has_images) add_images();
  }
  // The first are integers, which a reduction puts in the place of expressions.
  for (std::size_t place = 0; place < (scope_.is_kernel() ? policy_.variables : 2); ++place) {
    add_variable(place < (scope_.is_kernel() ? 2 : 1) ? ValueType{any_integer()} : any_type());
  }
  if (policy_.has_groups) add_variable({}, Use::uniform);
  if ((policy_.has_arrays || policy_.has_pointers) && (scope_.is_kernel() || dice_.coin())) {
    const ValueType type = any_type();
    Nodes values(dice_.any(std::array<std::size_t, 5>{2, 4, 4, 5, 8}), constant(0));
    std::ranges::generate(values, [&] { return first_value(type); });
    declare("array", {.type = type, .extent = values.size()}, values);
  }
  if (policy_.has_structs && (scope_.is_kernel() || dice_.coin())) add_records(false);
  if (policy_.has_unions && (scope_.is_kernel() || dice_.coin())) add_records(true);
  for (int count = policy_.has_groups && scope_.is_kernel() ? 2 : 0; count > 0; --count) {
    const std::size_t share = policy_.has_arrays && dice_.coin() ? 2 : 1;
    ValueType type = any_type();
    // Every device has 32 KiB of local memory.
    if (type.bytes() * share * program_.grid.group_size() > 8 * KiB) type.width = 1;
    add_local_array(type, share * program_.grid.group_size(), share, Use::variable);
  }
  for (Word count = policy_.has_pointers ? dice_.between(1, 3) : 0; count > 0; --count) {
    add_pointer();
  }
}

}  // namespace gpuassay::generator
