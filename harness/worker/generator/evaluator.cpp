#include "generator/evaluator.hpp"

#include <algorithm>

#include "generator/operations.hpp"

namespace gpuassay::generator {
namespace {

Integer apply(const Node& node, Integer x, Integer y, Integer z) {
  static const std::vector<Operation>& rows = operations();
  const std::optional<Integer> result = rows[node.value].result({x, y, z, *node.type.scalar});
  require_defined(result.has_value(), &node);
  return wrap(*node.type.scalar, result.value_or(0));
}

// Bytes may be read from any integer, and an integer as its twin of the other sign.
bool may_alias(const ValueType& pointee, const ValueType& object) {
  if (pointee.scalar->is_float() || object.scalar->is_float()) return pointee.scalar == object.scalar;
  return pointee.scalar == &uint8 || pointee.scalar->bits == object.scalar->bits;
}

}  // namespace

Lanes convert(const ValueType& from, const ValueType& to, const Lanes& lanes) {
  Lanes converted;
  for (int lane = 0; lane < to.width; ++lane) {
    converted[lane] = convert(*from.scalar, *to.scalar, lanes[lane % from.width]);
  }
  return converted;
}

Integer Evaluator::scalar(const Node& node, const Type& type, const Item& item) {
  return convert(*node.type.scalar, type, node.type.is_vector() ? own_lanes(node, item)[0] : own_scalar(node, item));
}

Lanes Evaluator::lanes(const Node& node, const ValueType& type, const Item& item) {
  if (node.type.is_vector()) return convert(node.type, type, own_lanes(node, item));
  Lanes repeated;
  std::fill_n(repeated.begin(), type.width, scalar(node, *type.scalar, item));
  return repeated;
}

Place Evaluator::locate(const Node& node, const Item& item) {
  const Symbol& symbol = program_.symbols[node.symbol];
  if (node.children.empty()) return {node.symbol};
  const Place start = symbol.is_pointer ? memory_.pointer(node.symbol, item.own) : Place{node.symbol};
  require_defined(start.object != no_symbol);
  const Integer offset = start.offset + whole(node.children[0], item) * symbol.type.bytes();
  const std::size_t bytes = node.kind == Kind::lanes ? node.type.width * node.type.lane_bytes() : symbol.type.bytes();
  require_defined(offset >= 0 && offset + bytes <= program_.symbols[start.object].bytes(), &node);
  return {start.object, static_cast<std::size_t>(offset)};
}

Lanes Evaluator::read(Place place, const ValueType& type, const Item& item) {
  Lanes value;
  for (int lane = 0; lane < type.width; ++lane, place.offset += type.lane_bytes()) {
    value[lane] = memory_.read(place, *type.scalar, item.own);
  }
  return value;
}

void Evaluator::write(Place place, const ValueType& type, const Item& item, const Lanes& value) {
  for (int lane = 0; lane < type.width; ++lane, place.offset += type.lane_bytes()) {
    memory_.write(place, *type.scalar, item.own, value[lane]);
  }
}

void Evaluator::store(const Node& place, const Item& item, const Lanes& value) {
  if (place.kind != Kind::swizzle) return write(locate(place, item), place.type, item, value);
  // A compiler may load and store the whole vector.
  const Node& vector = place.children[0];
  const Place start = locate(vector, item);
  Lanes changed = read(start, vector.type, item);
  for (int lane = 0; lane < place.type.width; ++lane) {
    changed[source_of(place, lane)] = value[lane];
  }
  write(start, vector.type, item, changed);
}

void Evaluator::bind(SymbolId symbol, std::size_t element, const Node& value, const Item& item) {
  const ValueType& type = program_.symbols[symbol].type;
  if (!program_.symbols[symbol].is_pointer)
    return write({symbol, element * type.bytes()}, type, item, lanes(value, type, item));
  const Place place = locate(value, item);
  const Symbol& object = program_.symbols[place.object];
  // Only a buffer is aligned for more than its elements.
  const bool is_aligned =
      place.offset % type.bytes() == 0 && (type.bytes() <= object.type.bytes() || object.space == Space::global);
  require_defined(is_aligned && may_alias(type, object.type));
  memory_.note_reach({place.object, place.offset + object.type.bytes()});
  memory_.pointer(symbol, item.own) = place;
}

Integer Evaluator::ask(const Node& query, const Item& item) const {
  const Grid& grid = program_.grid;
  const std::size_t axis = axis_of(query);
  switch (asked_by(query)) {
    case Query::global_id:
      return grid.offset[axis] + item.group[axis] * grid.local[axis] + item.local[axis];
    case Query::local_id:
      return item.local[axis];
    case Query::group_id:
      return item.group[axis];
    case Query::global_size:
      return grid.global(axis);
    case Query::local_size:
      return grid.local[axis];
    case Query::groups:
      return grid.groups[axis];
    case Query::offset:
      return grid.offset[axis];
    case Query::dimensions:
      return grid.dimensions;
    case Query::fixed_size:
      return grid.group_size();
    case Query::last_own:
      return grid.group_size() - 1;
    case Query::id:
      return item.id;
    default:
      return item.own;
  }
}

Lanes Evaluator::sample(const Node& texel, const Item& item) {
  const Symbol& image = program_.symbols[texel.symbol];
  std::size_t index = 0;
  bool is_outside = false;
  for (std::size_t axis = image.image.size(); axis-- > 0;) {
    const Integer coordinate = scalar(texel.children[axis], int8, item);
    const Integer nearest = std::clamp<Integer>(coordinate, 0, image.image[axis] - 1);
    // The number of a layer is clamped, whatever the sampler says.
    is_outside |= nearest != coordinate && !(image.is_layered && axis + 1 == image.image.size());
    index = index * image.image[axis] + static_cast<std::size_t>(nearest);
  }
  return is_outside && image.has_border ? Lanes{} : read({texel.symbol, index * image.type.bytes()}, image.type, item);
}

Integer Evaluator::own_scalar(const Node& node, const Item& item) {
  const Type& type = *node.type.scalar;
  switch (node.kind) {
    case Kind::constant:
      return convert(uint64, type, node.value);
    case Kind::element:
      return memory_.read(locate(node, item), type, item.own);
    case Kind::query:
      return wrap(type, ask(node, item));
    case Kind::slot:
      return wrap(uint32, node.value * scalar(node.children[0], uint32, item) + scalar(node.children[1], uint32, item));
    case Kind::operation: {
      std::array<Integer, 3> operands{};
      for (std::size_t place = 0; place < node.children.size(); ++place) {
        operands[place] = scalar(node.children[place], type, item);
      }
      return apply(node, operands[0], operands[1], operands[2]);
    }
    default:
      return own_lanes(node, item)[0];
  }
}

Lanes Evaluator::own_lanes(const Node& node, const Item& item) {
  const auto part = [&](const Node& child) { return lanes(child, {node.type.scalar, child.type.width}, item); };
  if (node.kind == Kind::element || node.kind == Kind::lanes) return read(locate(node, item), node.type, item);
  if (node.kind == Kind::texel) return sample(node, item);
  Lanes value;
  if (node.kind == Kind::constant) {
    value.fill(convert(uint64, *node.type.scalar, node.value));
  } else if (node.kind == Kind::swizzle) {
    const Lanes source = part(node.children[0]);
    for (int lane = 0; lane < node.type.width; ++lane) {
      value[lane] = source[source_of(node, lane)];
    }
  } else if (node.kind == Kind::compose) {
    auto* end = value.begin();
    for (const Node& child : node.children) {
      end = std::copy_n(part(child).begin(), child.type.width, end);
    }
  } else {
    std::array<Lanes, 3> operands{};
    for (std::size_t place = 0; place < node.children.size(); ++place) {
      operands[place] = lanes(node.children[place], node.type, item);
    }
    for (int lane = 0; lane < node.type.width; ++lane) {
      value[lane] = apply(node, operands[0][lane], operands[1][lane], operands[2][lane]);
    }
  }
  return value;
}

}  // namespace gpuassay::generator
