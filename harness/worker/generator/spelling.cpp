#include "generator/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "generator/operations.hpp"

namespace gpuassay::generator {
namespace {

std::vector<int> sources_of(const Node& swizzle) {
  std::vector<int> lanes(swizzle.type.width);
  std::ranges::generate(lanes, [&, lane = 0]() mutable { return source_of(swizzle, lane++); });
  return lanes;
}

// What follows the dot in OpenCL C.
std::string name_lanes(int width, const std::vector<int>& lanes) {
  const auto is_run = [&](int first, int step) {
    return width != 3 && 2 * std::ssize(lanes) == width &&
           std::ranges::all_of(lanes, [&](int lane) { return lane == std::exchange(first, first + step); });
  };
  if (is_run(0, 1)) return "lo";
  if (is_run(width / 2, 1)) return "hi";
  if (is_run(0, 2)) return "even";
  if (is_run(1, 2)) return "odd";
  const bool has_letters = width <= 4 && lanes.size() <= 4;
  std::string text = has_letters ? "" : "s";
  for (const int lane : lanes) {
    text += (has_letters ? "xyzw" : "0123456789abcdef")[lane];
  }
  return text;
}

// The types through which a value is converted, so that no step is inexact or out of range.
std::vector<const Type*> route(const Type& from, const Type& to) {
  if (&from == &float16 && &to == &float64) return {&float32, &to};
  if (to.is_float() && holds_all(to, from)) return {&to};
  const Type* whole = !from.is_float() ? &from : &from == &float64 ? &int64 : &int32;
  return {whole, to.is_float() ? &carrier_of(to) : &to, &to};
}

std::string grouped(const std::string& text) {
  return text.starts_with('(') ? "(" + text + ")" : text;
}

}  // namespace

std::string Spelling::type(const ValueType& type) const {
  if (!target_.is_cuda() || !type.is_vector()) return target_.spell(*type.scalar, type.width);
  return fmt::format("vec<{}, {}>", target_.spell(*type.scalar), type.width);
}

std::string Spelling::pointer_type(const Symbol& symbol) const {
  constexpr std::array spaces{"__private ", "__local ", "__global ", "__constant "};
  return fmt::format("{}{}{}{}*", target_.is_cuda() ? "" : spaces.at(index_of(symbol.space)),
                     symbol.is_read_only ? "const " : "", symbol.is_volatile ? "volatile " : "", type(symbol.type));
}

std::string Spelling::name(SymbolId symbol) const {
  const Symbol& named = program_.symbols[symbol];
  if (named.record != no_symbol) return name(named.record) + "." + named.name;
  // Programs are built together, so what is outside a function has its number.
  const bool is_outside = named.is_parameter ? named.space == Space::local && target_.is_cuda()
                                             : named.space == Space::constant && !named.is_pointer;
  return is_outside ? fmt::format("{}_{}", named.name, program_.number) : named.name;
}

std::string Spelling::literal(const Type& type, Integer value) const {
  if (type.is_float()) {
    return fmt::format("({}){}.0{}", target_.spell(type), static_cast<std::int64_t>(value), type.bits < 64 ? "f" : "");
  }
  const Word bits = static_cast<Word>(value) & type.mask();
  if (type == int32 && bits < 1000) return std::to_string(bits);
  const std::string digits = bits < 1000 ? std::to_string(bits) : fmt::format("{:#x}", bits);
  return type == uint32 ? digits + "u"
                        : fmt::format("({}){}u{}", target_.spell(type), digits, type.bits == 64 ? "l" : "");
}

std::string Spelling::cast(const std::string& text, const ValueType& from, const Type& to) const {
  if (from.scalar == &to) return text;
  if (!from.is_vector()) return fmt::format("({}){}", target_.spell(to), text);
  if (!target_.is_cuda()) return fmt::format("convert_{}({})", type({&to, from.width}), text);
  return fmt::format("each<{0}, {1}>([]({2} x) {{ return ({0})x; }}, {3})", target_.spell(to), from.width,
                     target_.spell(*from.scalar), text);
}

std::string Spelling::swizzle(const std::string& text, int width, const std::vector<int>& lanes) const {
  if (!target_.is_cuda()) return grouped(text) + "." + name_lanes(width, lanes);
  if (lanes.size() == 1) return fmt::format("{}.s[{}]", text, lanes[0]);
  return fmt::format("pick<{}>({})", fmt::join(lanes, ", "), text);
}

std::string Spelling::converted(std::string text, ValueType from, const ValueType& to) const {
  if (from.is_vector() && from.width != to.width) {
    std::vector<int> lanes(to.width);
    std::ranges::generate(lanes, [&, lane = 0]() mutable { return lane++ % from.width; });
    text = swizzle(text, std::exchange(from.width, to.width), lanes);
  }
  for (const Type* step : route(*from.scalar, *to.scalar)) {
    text = cast(text, from, *step);
    from.scalar = step;
  }
  if (from.width == to.width) return text;
  return target_.is_cuda() ? fmt::format("splat<{}, {}>({})", to.width, target_.spell(*to.scalar), text)
                           : fmt::format("({})({})", type(to), text);
}

std::string Spelling::as(const Node& node, const ValueType& type) const {
  if (node.kind != Kind::constant) return converted(expression(node), node.type, type);
  const Integer value = convert(*node.type.scalar, *type.scalar, convert(uint64, *node.type.scalar, node.value));
  return converted(literal(*type.scalar, value), {type.scalar}, type);
}

std::string Spelling::linear_id(Query asked) const {
  const Grid& grid = program_.grid;
  const std::string_view range = asked == Query::id ? "global" : "local";
  std::string text;
  for (std::size_t axis = grid.dimensions; axis-- > 0;) {
    if (!text.empty()) text = fmt::format("({}) * get_{}_size({}) + ", text, range, axis);
    text += fmt::format("get_{}_id({})", range, axis);
    if (asked == Query::id && grid.offset[axis] > 0 && !target_.is_cuda())
      text += fmt::format(" - get_global_offset({})", axis);
  }
  return text;
}

// CUDA's grids have no offset, so there it is a part of the text.
std::string Spelling::query(const Node& node) const {
  constexpr std::array calls{"global_id",  "local_id",   "group_id",     "global_size",
                             "local_size", "num_groups", "global_offset"};
  const Grid& grid = program_.grid;
  const Query asked = asked_by(node);
  const std::size_t offset = grid.offset[axis_of(node)];
  const Type& result = *node.type.scalar;
  if (asked >= Query::id) return cast(asked == Query::id ? "id" : "own", {}, result);
  if (asked >= Query::fixed_size) return literal(result, grid.group_size() - (asked == Query::last_own ? 1 : 0));
  if (asked == Query::dimensions)
    return target_.is_cuda() ? literal(result, grid.dimensions) : cast("get_work_dim()", {}, result);
  if (asked == Query::offset && target_.is_cuda()) return literal(result, offset);
  std::string text = fmt::format("get_{}({})", calls.at(index_of(asked)), axis_of(node));
  if (asked == Query::global_id && target_.is_cuda() && offset > 0) text = fmt::format("({} + {}ul)", text, offset);
  return fmt::format("({}){}", target_.spell(result), text);
}

std::string Spelling::fill(std::string_view pattern, const ValueType& type,
                           const std::vector<std::string>& operands) const {
  const Type& twin = type.scalar->as_integer(false);
  std::string text;
  for (std::size_t place = 0; place < pattern.size(); ++place) {
    const char mark = pattern[place] == '$' ? pattern[++place] : '\0';
    if (mark >= 'x') {
      text += operands.at(mark - 'x');
    } else if (mark >= 'X' && mark <= 'Z') {
      text += cast(operands.at(mark - 'X'), type, type.is_vector() || twin.bits > 32 ? twin : uint32);
    } else if (mark == 'T' || mark == 't' || mark == 'U' || mark == 'C') {
      text += this->type({mark == 'U' ? &twin : mark == 'C' ? &int8 : type.scalar, mark == 't' ? 1 : type.width});
    } else if (mark == 'B' || (mark == 'N' && type.is_vector())) {
      text += std::to_string(mark == 'B' ? type.scalar->bits : type.width);
    } else if (mark == '\0') {
      text += pattern[place];
    }
  }
  return text;
}

std::string Spelling::operation(const Node& node) const {
  const Operation& row = operations()[node.value];
  const std::string scalar = target_.spell(*node.type.scalar);
  std::vector<std::string> operands;
  operands.reserve(node.children.size());
  for (const Node& child : node.children) {
    operands.push_back(as(child, node.type));
  }
  if (row.text == "$x") return operands[0];
  if (!node.type.is_vector()) return fmt::format("({})({})", scalar, fill(row.text, node.type, operands));
  if (!target_.is_cuda()) {
    const std::string_view text = row.vector_text == "=" ? row.text : row.vector_text;
    return fmt::format("convert_{}({})", type(node.type), fill(text, node.type, operands));
  }
  std::vector<std::string> names{"x", "y", "z"};
  names.resize(operands.size());
  return fmt::format("each<{0}, {1}>([]({0} {2}) {{ return ({0})({3}); }}, {4})", scalar, node.type.width,
                     fmt::join(names, ", " + scalar + " "), fill(row.text, {node.type.scalar}, names),
                     fmt::join(operands, ", "));
}

std::string Spelling::compose(const Node& node) const {
  std::string text;
  for (const Node& child : node.children) {
    std::string part = as(child, {node.type.scalar, child.type.width});
    if (target_.is_cuda() && !child.type.is_vector())
      part = fmt::format("splat<1, {}>({})", target_.spell(*node.type.scalar), part);
    text = text.empty() ? part : fmt::format(fmt::runtime(target_.is_cuda() ? "join({}, {})" : "{}, {}"), text, part);
  }
  return target_.is_cuda() ? text : fmt::format("({})({})", type(node.type), text);
}

std::string Spelling::texel(const Node& node) const {
  const bool is_signed = node.type.scalar->is_signed;
  std::vector<std::string> coordinates;
  coordinates.reserve(node.children.size() + 1);
  for (const Node& child : node.children) {
    coordinates.push_back("(int)" + as(child, {&int8}) + (target_.is_cuda() ? " + 0.5f" : ""));
  }
  if (target_.is_cuda()) {
    return fmt::format("from_texel<{0}>(tex{1}D<{0}4>({2}, {3}))", is_signed ? "int" : "uint", coordinates.size(),
                       name(node.symbol), fmt::join(coordinates, ", "));
  }
  if (coordinates.size() == 3) coordinates.emplace_back("0");
  return fmt::format("read_image{0}({1}, {1}_sampler, (int{2})({3}))", is_signed ? "i" : "ui", name(node.symbol),
                     coordinates.size(), fmt::join(coordinates, ", "));
}

std::string Spelling::index(const Node& node) const {
  if (node.kind != Kind::slot) return whole(node);
  const Node& element = node.children[1];
  const bool is_first = element.kind == Kind::constant && element.value == 0;
  return fmt::format("{}{}{}", node.value == 1 ? "" : fmt::format("{} * ", node.value), as(node.children[0], {}),
                     is_first ? "" : " + " + as(element, {}));
}

std::string Spelling::expression(const Node& node) const {
  switch (node.kind) {
    case Kind::constant:
      return as(node, node.type);
    case Kind::element:
      return name(node.symbol) + (node.children.empty() ? "" : "[" + index(node.children[0]) + "]");
    case Kind::lanes:
      return fmt::format(fmt::runtime(target_.is_cuda() ? "vload<{}>({})" : "vload{}(0, {})"), node.type.width,
                         address(node));
    case Kind::query:
      return query(node);
    case Kind::slot:
      return "(" + index(node) + ")";
    case Kind::swizzle: {
      const int width = node.children[0].type.width;
      if (width == 1) return as(node.children[0], node.type);
      return swizzle(as(node.children[0], {node.type.scalar, width}), width, sources_of(node));
    }
    case Kind::compose:
      return compose(node);
    case Kind::texel:
      return texel(node);
    default:
      return operation(node);
  }
}

std::string Spelling::address(const Node& node) const {
  if (node.children.empty()) return "&" + name(node.symbol);
  const Node& offset = node.children[0];
  if (offset.kind == Kind::constant && offset.value == 0) return name(node.symbol);
  return fmt::format("({} + {})", name(node.symbol), whole(offset));
}

std::string Spelling::value_for(SymbolId symbol, const Node& node) const {
  const Symbol& given = program_.symbols[symbol];
  if (!given.is_pointer) return as(node, given.type);
  return given.type == program_.symbols[node.symbol].type ? address(node)
                                                          : fmt::format("({}){}", pointer_type(given), address(node));
}

std::string Spelling::store(const Node& place, const std::string& value) const {
  const bool is_cuda = target_.is_cuda();
  if (place.kind == Kind::lanes) {
    return is_cuda ? fmt::format("vstore({}, {});", value, address(place))
                   : fmt::format("vstore{}({}, 0, {});", place.type.width, value, address(place));
  }
  if (place.kind == Kind::swizzle && is_cuda && place.type.is_vector())
    return fmt::format("put<{}>({}, {});", fmt::join(sources_of(place), ", "), expression(place.children[0]), value);
  if (place.kind == Kind::swizzle || program_.symbols[place.symbol].space != Space::image)
    return fmt::format("{} = {};", expression(place), value);
  return fmt::format(fmt::runtime(is_cuda ? "surf2Dwrite(to_texel<uint4>({3}), {0}, {1} % {2} * 16, {1} / {2});"
                                          : "write_imageui({0}, (int2)((int)({1} % {2}), (int)({1} / {2})), {3});"),
                     name(place.symbol), as(place.children[0], {}), program_.symbols[place.symbol].image[0], value);
}

}  // namespace gpuassay::generator
