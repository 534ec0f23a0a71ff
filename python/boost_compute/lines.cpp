// Reductions, scans and sorts. Along an axis, the algorithm runs once for each line.

#include <algorithm>

#include "call.hpp"

namespace server {
namespace {

constexpr std::ptrdiff_t most_lines = 4096;

const Function sum{"", "a + b"};
const Function product{"", "a * b"};

/// Dense lines, one after another.
struct Lines {
  Range all;
  std::ptrdiff_t count;
  std::ptrdiff_t length;

  Lines(const Array& array, std::ptrdiff_t last_axes)
      : all(dense(array)),
        count(count_of({array.shape.begin(), array.shape.end() - last_axes})),
        length(count_of({array.shape.end() - last_axes, array.shape.end()})) {
    require(count <= most_lines, "a call for each line, and there are too many");
  }

  Range operator[](std::ptrdiff_t line) const { return all.part(line * length, length); }

  /// An iterator's offset is part of a kernel's text. So that one kernel serves many lines, each gets a buffer.
  Range apart(std::ptrdiff_t line) const { return count == 1 ? all : copy_of(shaped((*this)[line], {length})).whole; }
};

// As the Array API standard has it for sums and products.
Array widened(Call& call) {
  const auto& array = call["a"].as<Array>();
  if (call["dtype"].is_given()) return converted(array, call["dtype"].dtype());
  return array.type().kind == 'f' ? array : converted(array, type_named(array.type().kind == 'u' ? "uint64" : "int64"));
}

Array reduce_lines(const Array& array, Call& call, const Algorithms& type,
                   const std::function<Number(const Range&)>& reduce) {
  const Shape asked = call["axis"].is_given() ? call["axis"].wholes() : Shape();
  const bool keeps_axes = call["keepdims"].is_given() && call["keepdims"].whole() != 0;
  Array moved = array;
  Shape shape;
  std::ptrdiff_t reduced = 0;
  for (std::ptrdiff_t axis = 0; axis < array.axes(); ++axis) {
    const auto is_it = [&](std::ptrdiff_t one) { return checked_axis(one, array.axes()) == axis; };
    const bool is_reduced = !call["axis"].is_given() || std::ranges::any_of(asked, is_it);
    if (is_reduced) moved = move_axis(moved, axis - reduced++, -1);
    if (!is_reduced || keeps_axes) shape.push_back(is_reduced ? 1 : array.shape[axis]);
  }
  const Lines lines(moved, reduced);
  Array result = make_array(type, shape);
  for (std::ptrdiff_t line = 0; line < lines.count; ++line) {
    type.fill(result.whole.part(line, 1), reduce(lines.apart(line)));
  }
  return result;
}

Number total_of(const Range& range, const Function& function, Number identity) {
  if (range.count == 0) return identity;
  return function.expression == sum.expression ? range.type->reduce(range) : range.type->reduce(range, function);
}

Offer total(const Function& function, Number identity) {
  return {{"a", "axis", "dtype", "keepdims", "initial"}, [=](Call& call) {
            const Array array = widened(call);
            return reduce_lines(array, call, array.type(), [&](const Range& line) {
              if (!call["initial"].is_given()) return total_of(line, function, identity);
              return line.type->accumulate(line, call["initial"].as<Scalar>().value, function);
            });
          }};
}

Offer extreme(std::ptrdiff_t (Algorithms::*find)(const Range&) const, bool gives_place) {
  return {{"a", "axis", "keepdims"}, [=](Call& call) {
            const auto& array = call["a"].as<Array>();
            require_no_nan(array);
            return reduce_lines(array, call, gives_place ? type_named("int64") : array.type(), [&](const Range& line) {
              if (line.count == 0) throw std::invalid_argument("an empty range has no least or greatest element");
              const std::ptrdiff_t place = (line.type->*find)(line);
              return gives_place ? place : line.type->read(line, place);
            });
          }};
}

Offer of_flags(const char* dtype, const std::function<Number(const Range&)>& reduce) {
  return {{"a", "axis", "keepdims"}, [=](Call& call) {
            return reduce_lines(converted(call["a"].as<Array>(), type_named("bool")), call, type_named(dtype), reduce);
          }};
}

Array dot(Call& call) {
  const Array a = call["dtype"].is_given() ? widened(call) : call["a"].as<Array>();
  const Array b = call["dtype"].is_given() ? converted(call["b"].as<Array>(), a.type()) : call["b"].as<Array>();
  require(&a.type() == &b.type() && a.type().kind != 'b' && a.size() == b.size(), "ranges of one type and length");
  return filled_array(a.type(), {}, a.type().inner_product(dense(a), dense(b)));
}

Array dot_of_lines(Call& call) {
  require(call["a"].as<Array>().axes() == 1 && call["b"].as<Array>().axes() == 1, "operands of one axis");
  return dot(call);
}

using LineWork = std::function<void(const Range& from, const Range& to)>;

// Without an axis, all elements are one line.
Array map_lines(const Array& array, const Argument& axis, const Algorithms& type, const LineWork& work) {
  const Array moved = axis.is_given() ? move_axis(array, axis.whole(), -1) : array;
  const Lines lines(moved, axis.is_given() ? 1 : array.axes());
  Array result = make_array(type, moved.shape);
  for (std::ptrdiff_t line = 0; line < lines.count; ++line) {
    const Range to = result.whole.part(line * lines.length, lines.length);
    const Range apart = lines.count == 1 ? to : allocate(type, lines.length);
    work(lines.apart(line), apart);
    if (lines.count > 1) type.copy(apart, to);
  }
  return axis.is_given() ? shaped(dense(move_axis(result, -1, axis.whole())), array.shape) : result;
}

Argument axis_or_last(Call& call) {
  return call["axis"].is_given() ? call["axis"] : Argument{Scalar{-1, true}};
}

Offer cumulative(const Function& function) {
  return {{"a", "axis", "dtype"}, [=](Call& call) {
            const Array array = widened(call);
            require(call["axis"].is_given() || array.axes() == 1, "an axis");
            return map_lines(array, call["axis"], array.type(),
                             [&](const Range& from, const Range& to) { to.type->inclusive_scan(from, to, function); });
          }};
}

Array diff(Call& call) {
  const auto& array = call["a"].as<Array>();
  const std::ptrdiff_t axis = checked_axis(axis_or_last(call).whole(), array.axes());
  require(array.type().kind != 'b' && array.shape[axis] > 0, "numbers, and at least one");
  const Array all = map_lines(array, axis_or_last(call), array.type(),
                              [](const Range& from, const Range& to) { to.type->adjacent_difference(from, to); });
  return copy_of(slice_axis(all, axis, 1, array.shape[axis] - 1));
}

Array sort(Call& call) {
  const auto& array = call["a"].as<Array>();
  require_no_nan(array);
  return map_lines(array, axis_or_last(call), array.type(), [](const Range& from, const Range& to) {
    to.type->copy(from, to);
    to.type->sort(to);
  });
}

Array argsort(Call& call) {
  const auto& array = call["a"].as<Array>();
  require_no_nan(array);
  return map_lines(array, axis_or_last(call), type_named("int64"), [](const Range& from, const Range& places) {
    const Range keys = copy_of(shaped(from, {from.count})).whole;
    places.type->iota(places, 0);
    keys.type->sort_by_key(keys, places);
  });
}

Array flip(Call& call) {
  const auto& array = call["a"].as<Array>();
  return map_lines(array, call["axis"], array.type(),
                   [](const Range& from, const Range& to) { to.type->reverse_copy(from, to); });
}

Array roll(Call& call) {
  const auto& array = call["a"].as<Array>();
  return map_lines(array, call["axis"], array.type(), [&](const Range& from, const Range& to) {
    const std::ptrdiff_t length = std::max<std::ptrdiff_t>(from.count, 1);
    to.type->rotate_copy(from, (length - call["shift"].whole() % length) % length, to);
  });
}

Array scan(Call& call) {
  const Argument& out = call["out"];
  const Array array = out.is_given() ? converted(call["a"].as<Array>(), out.as<Array>().type()) : call["a"].as<Array>();
  const bool is_direct = out.is_given() && is_dense(out.as<Array>());
  const Array result = is_direct ? out.as<Array>() : make_array(array.type(), array.shape);
  const Function function{"", call["operator"].as<std::string>()};
  if (call["exclusive"].whole() != 0) {
    array.type().exclusive_scan(dense(array), result.whole, call["identity"].as<Scalar>().value, function);
  } else {
    array.type().inclusive_scan(dense(array), result.whole, function);
  }
  if (out.is_given() && !is_direct) assign(out.as<Array>(), result);
  return out.is_given() ? out.as<Array>() : result;
}

Array reduce(Call& call) {
  const Array array = widened(call);
  const Function function{"", call["operator"].as<std::string>()};
  return filled_array(array.type(), {}, total_of(dense(array), function, call["identity"].as<Scalar>().value));
}

}  // namespace

void add_functions_of_lines(Offers& offers) {
  offers.insert({
      {"sum", total(sum, 0)},
      {"prod", total(product, 1)},
      {"min", extreme(&Algorithms::min_element, false)},
      {"max", extreme(&Algorithms::max_element, false)},
      {"argmin", extreme(&Algorithms::min_element, true)},
      {"argmax", extreme(&Algorithms::max_element, true)},
      {"any", of_flags("bool", any_of)},
      {"all", of_flags("bool", all_of)},
      {"count_nonzero", of_flags("int64", count_true)},
      {"dot", {{"a", "b", "dtype"}, dot_of_lines}},
      {"vdot", {{"a", "b"}, dot}},
      {"cumulative_sum", cumulative(sum)},
      {"cumulative_prod", cumulative(product)},
      {"diff", {{"a", "axis"}, diff}},
      {"sort", {{"a", "axis"}, sort}},
      {"argsort", {{"a", "axis"}, argsort}},
      {"flip", {{"a", "axis"}, flip}},
      {"roll", {{"a", "shift", "axis"}, roll}},
      {"scan", {{"a", "operator", "identity", "exclusive", "out"}, scan}},
      {"reduce", {{"a", "operator", "identity", "dtype"}, reduce}},
  });
}

}  // namespace server
