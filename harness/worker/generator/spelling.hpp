#pragma once

// Types and expressions, in OpenCL C or CUDA C++.

#include "generator/tree.hpp"
#include "launches/target.hpp"

namespace gpuassay::generator {

/// The text of every expression can follow a cast as it is.
class Spelling {
 public:
  Spelling(const Program& program, const launches::Target& target) : program_(program), target_(target) {}

  std::string type(const ValueType& type) const;
  /// Of a pointer with the symbol's space, qualifiers and elements.
  std::string pointer_type(const Symbol& symbol) const;
  std::string name(SymbolId symbol) const;
  std::string literal(const Type& type, Integer value) const;
  std::string converted(std::string text, ValueType from, const ValueType& to) const;

  std::string expression(const Node& node) const;
  std::string as(const Node& node, const ValueType& type) const;
  std::string whole(const Node& node) const { return as(node, {&whole_type_of(node)}); }
  /// The address of an element, or of some lanes.
  std::string address(const Node& node) const;
  /// What a symbol is given: an address if it is a pointer.
  std::string value_for(SymbolId symbol, const Node& node) const;
  /// The statement that gives a place this value, which has its type.
  std::string store(const Node& place, const std::string& value) const;
  /// Puts operands of this type into the text of a table's row.
  std::string fill(std::string_view text, const ValueType& type, const std::vector<std::string>& operands) const;

  /// What `id` or `own` is, from the ids along the axes.
  std::string linear_id(Query asked) const;

 private:
  std::string cast(const std::string& text, const ValueType& from, const Type& to) const;
  std::string swizzle(const std::string& text, int width, const std::vector<int>& lanes) const;
  std::string query(const Node& node) const;
  std::string operation(const Node& node) const;
  std::string compose(const Node& node) const;
  std::string texel(const Node& node) const;
  std::string index(const Node& node) const;

  const Program& program_;
  const launches::Target& target_;
};

}  // namespace gpuassay::generator
