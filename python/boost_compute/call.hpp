#pragma once

// The functions of the request `call`.

#include <functional>
#include <map>
#include <variant>

#include "array.hpp"

namespace server {

/// A number of Python's, which takes the type of the array beside it.
struct Scalar {
  Number value;
  bool is_whole;
};

struct Argument;
using List = std::vector<Argument>;

struct Argument {
  std::variant<std::monostate, Scalar, std::string, Array, List> value;

  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(value);
  }

  template <class Kind>
  const Kind& as() const {
    require(is<Kind>(), "another kind of argument");
    return std::get<Kind>(value);
  }

  bool is_given() const { return !is<std::monostate>(); }
  std::ptrdiff_t whole() const { return static_cast<std::ptrdiff_t>(as<Scalar>().value); }
  const Algorithms& dtype() const { return type_named(as<std::string>()); }

  /// A number stands for a list of one.
  Shape wholes() const {
    Shape numbers;
    for (const Argument& one : is<List>() ? as<List>() : List{*this}) {
      numbers.push_back(one.whole());
    }
    return numbers;
  }

  /// An array of this type, which a number gets too.
  Array as_array_of(const Algorithms& type, const Shape& shape) const {
    if (is<Scalar>()) {
      require(type.kind == 'f' || (as<Scalar>().is_whole && type.kind != 'b'), "a number of the array's own kind");
      return filled_array(type, shape, as<Scalar>().value);
    }
    require(&as<Array>().type() == &type, "operands of one type");
    return broadcast(as<Array>(), shape);
  }
};

/// A call's arguments under the names of the parameters. One that is not given is empty.
using Call = std::map<std::string, Argument>;

struct Offer {
  std::vector<std::string> parameters;
  /// If the array that it gives is the call's `out`, or the `a` that it changes, the answer has that one's number.
  std::function<Array(Call&)> run;
};

using Offers = std::map<std::string, Offer>;

void add_elementwise(Offers& offers);
void add_functions_of_lines(Offers& offers);
void add_making_and_copying(Offers& offers);

/// Boost.Compute compares by `<`, and OpenCL's own functions pass over NaNs, so neither gives NumPy's results there.
void require_no_nan(const Array& array);

}  // namespace server
