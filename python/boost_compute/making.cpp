// Constructors, conversions, assignments and joins.

#include <algorithm>

#include "call.hpp"

namespace server {
namespace {

Offer constant(std::optional<Number> value) {
  return {{"shape", "dtype"}, [=](Call& call) {
            const Shape shape = call["shape"].wholes();
            return value ? filled_array(call["dtype"].dtype(), shape, *value)
                         : make_array(call["dtype"].dtype(), shape);
          }};
}

Offer constant_like(std::optional<Number> value) {
  return {{"a"}, [=](Call& call) {
            const auto& like = call["a"].as<Array>();
            return value ? filled_array(like.type(), like.shape, *value) : make_array(like.type(), like.shape);
          }};
}

Array full(Call& call) {
  return filled_array(call["dtype"].dtype(), call["shape"].wholes(), call["value"].as<Scalar>().value);
}

Array full_like(Call& call) {
  const auto& like = call["a"].as<Array>();
  return filled_array(like.type(), like.shape, call["value"].as<Scalar>().value);
}

// iota counts in steps of one, so transform scales its numbers.
Array arange(Call& call) {
  const bool has_start = call["stop"].is_given();
  const auto number = [&](const char* name, Number otherwise) {
    return call[name].is_given() ? call[name].as<Scalar>().value : otherwise;
  };
  const Number start = has_start ? number("start", 0) : 0;
  const Number step = number("step", 1);
  const Number steps = (number(has_start ? "stop" : "start", 0) - start) / step;
  const Algorithms& type = call["dtype"].dtype();
  require(step != 0 && type.kind != 'b', "numbers, and a step");
  const auto whole_steps = static_cast<std::ptrdiff_t>(std::max<Number>(steps, 0));
  Array result = make_array(type, {whole_steps + (whole_steps < steps ? 1 : 0)});
  type.iota(result.whole, step == 1 ? start : 0);
  if (step == 1) return result;
  type.transform(result.whole, filled_array(type, result.shape, step).whole, result.whole, {"", "a * b"});
  type.transform(result.whole, filled_array(type, result.shape, start).whole, result.whole, {"", "a + b"});
  return result;
}

Array astype(Call& call) {
  const auto& array = call["a"].as<Array>();
  const Algorithms& type = call["dtype"].dtype();
  return &type == &array.type() ? copy_of(array) : converted(array, type);
}

// An iterator of another type on the same buffer.
Array view(Call& call) {
  const auto& array = call["a"].as<Array>();
  const Algorithms& type = call["dtype"].dtype();
  const std::ptrdiff_t size = array.type().size;
  require(is_dense(array) && array.axes() > 0, "a dense array");
  Shape shape = array.shape;
  require(shape.back() * size % type.size == 0 && array.whole.first * size % type.size == 0, "whole elements");
  shape.back() = shape.back() * size / type.size;
  return shaped({&type, array.whole.memory, array.whole.first * size / type.size, count_of(shape)}, shape);
}

Range map_into(const Array& line, const Array& indices) {
  require(line.axes() == 1 && indices.type().kind != 'b', "a range, and integers as indices");
  Range map = dense(converted(indices, type_named("int64")));
  require(map.count == 0 || map.type->read(map, map.type->min_element(map)) >= 0, "indices that are not negative");
  return map;
}

Array take(Call& call) {
  const auto& array = call["a"].as<Array>();
  const auto& indices = call["i"].as<Array>();
  const Range map = map_into(array, indices);
  Array result = make_array(array.type(), indices.shape);
  array.type().gather(map, dense(array), result.whole);
  return result;
}

Array assigned(Call& call) {
  const auto& array = call["a"].as<Array>();
  const auto& key = call["key"].as<List>();
  const Argument& value = call["value"];
  require(key.size() <= 1, "one index");
  if (!key.empty() && key[0].is<Array>()) {
    const auto& indices = key[0].as<Array>();
    const Range map = map_into(array, indices);
    const Array target = is_dense(array) ? array : copy_of(array);
    array.type().scatter(dense(value.as_array_of(array.type(), indices.shape)), map, target.whole);
    if (!is_dense(array)) assign(array, target);
  } else if (value.is<Scalar>() && is_dense(array) && array.type().kind != 'b') {
    array.type().fill(array.whole, value.as<Scalar>().value);
  } else {
    assign(array,
           value.is<Scalar>() ? filled_array(array.type(), array.shape, value.as<Scalar>().value) : value.as<Array>());
  }
  return array;
}

Offer join(bool adds_axis) {
  return {{"arrays", "axis"}, [=](Call& call) {
            std::vector<Array> parts;
            for (const Argument& part : call["arrays"].as<List>()) {
              parts.push_back(part.as<Array>());
            }
            const std::ptrdiff_t asked = call["axis"].is_given() ? call["axis"].whole() : 0;
            const std::ptrdiff_t axis = checked_axis(asked, parts.at(0).axes() + (adds_axis ? 1 : 0));
            std::ptrdiff_t extent = 0;
            for (Array& part : parts) {
              if (adds_axis) {
                part.shape.insert(part.shape.begin() + axis, 1);
                part.strides.insert(part.strides.begin() + axis, 0);
              }
              extent += part.shape.at(axis);
            }
            Shape shape = parts[0].shape;
            shape[axis] = extent;
            Array result = make_array(parts[0].type(), shape);
            std::ptrdiff_t start = 0;
            for (const Array& part : parts) {
              assign(slice_axis(result, axis, start, part.shape[axis]), part);
              start += part.shape[axis];
            }
            return result;
          }};
}

}  // namespace

void add_making_and_copying(Offers& offers) {
  offers.insert({
      {"empty", constant(std::nullopt)},
      {"zeros", constant(0)},
      {"ones", constant(1)},
      {"full", {{"shape", "value", "dtype"}, full}},
      {"empty_like", constant_like(std::nullopt)},
      {"zeros_like", constant_like(0)},
      {"ones_like", constant_like(1)},
      {"full_like", {{"a", "value"}, full_like}},
      {"arange", {{"start", "stop", "step", "dtype"}, arange}},
      {"copy", {{"a"}, [](Call& call) { return copy_of(call["a"].as<Array>()); }}},
      {"astype", {{"a", "dtype"}, astype}},
      {"view", {{"a", "dtype"}, view}},
      {"take", {{"a", "i", "axis"}, take}},
      {"assigned", {{"a", "key", "value"}, assigned}},
      {"concat", join(false)},
      {"stack", join(true)},
  });
}

}  // namespace server
