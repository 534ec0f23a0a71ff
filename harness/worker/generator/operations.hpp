#pragma once

#include "generator/tree.hpp"

namespace gpuassay::generator {

/// The value as a cast to this type leaves it.
inline Integer convert(const Type& type, Integer value) {
  return type.integer(static_cast<Word>(value));
}

struct Operation {
  /// Each is in the range of the type `t`.
  struct Operands {
    Integer x, y, z;
    const Type& t;
  };

  std::string_view name;
  std::string_view family;  ///< Its word in the shape of a reduced program.
  /// A letter for each: `e` is any expression, `r` a small one that the text repeats, `s` a distance to shift by, and
  /// `d` a divisor.
  std::string_view operands;
  /// $x, $y and $z are the operands in the type $T of $B bits, whose unsigned twin is $U. $X, $Y and $Z are the same
  /// in an unsigned type that is not promoted, and so may wrap. The result is converted to $T.
  std::string_view text;
  /// Nothing where it is undefined.
  std::optional<Integer> (*result)(const Operands&);
  std::string_view cuda = {};  ///< If the text differs there.
  int bits = 0;                ///< If only types of one size have it.
};

/// The first so many also apply to vectors.
inline constexpr std::size_t lanewise_operations = 8;

const std::vector<Operation>& operations();

/// The place of the operation with this name.
Word find_operation(std::string_view name);

}  // namespace gpuassay::generator
