#pragma once

// The values of expressions, and the places that they name.

#include "generator/memory.hpp"

namespace gpuassay::generator {

using Lanes = std::array<Integer, widest>;

/// A work-item.
struct Item {
  std::size_t own = 0;
  std::size_t id = 0;
  Grid::Sizes local = {};
  Grid::Sizes group = {};
  const Node* jump = nullptr;  ///< The statement whose jump it is in the middle of.
  int rounds = 0;
};

/// Every operand is evaluated, which is stricter than `?:` and `&&` are. No expression changes anything.
class Evaluator {
 public:
  Evaluator(const Program& program, Memory& memory) : program_(program), memory_(memory) {}

  /// Of a vector, its first lane.
  Integer scalar(const Node& node, const Type& type, const Item& item);
  /// A narrower value is repeated, and a wider one is cut.
  Lanes lanes(const Node& node, const ValueType& type, const Item& item);
  Integer whole(const Node& node, const Item& item) { return scalar(node, whole_type_of(node), item); }

  /// Where an element, some lanes or an address is.
  Place locate(const Node& node, const Item& item);
  Lanes read(Place place, const ValueType& type, const Item& item);
  void write(Place place, const ValueType& type, const Item& item, const Lanes& value);
  /// The value must have the type of the place.
  void store(const Node& place, const Item& item, const Lanes& value);
  /// Converts `value` and gives it to the symbol, or to one element of it. A pointer takes an address.
  void bind(SymbolId symbol, std::size_t element, const Node& value, const Item& item);

 private:
  Integer own_scalar(const Node& node, const Item& item);
  Lanes own_lanes(const Node& node, const Item& item);
  Integer ask(const Node& query, const Item& item) const;
  Lanes sample(const Node& texel, const Item& item);

  const Program& program_;
  Memory& memory_;
};

/// The lanes as another type has them.
Lanes convert(const ValueType& from, const ValueType& to, const Lanes& lanes);

}  // namespace gpuassay::generator
