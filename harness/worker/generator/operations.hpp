#pragma once

// What generated programs compute with. A change to a table changes which program has which number.

#include <optional>
#include <span>

#include "generator/tree.hpp"

namespace gpuassay::generator {

/// Types, with a bit for each of `number_types`.
enum Types : std::uint16_t {
  of_int32 = 0x10,
  of_uint32 = 0x20,
  of_int64 = 0x40,
  of_uint64 = 0x80,
  of_32_bits = 0x30,
  of_64_bits = 0xC0,
  of_integers = 0xFF,
  of_signed = 0x55,
  of_wide_floats = 0x300,
  of_floats = 0x700,
  of_signed_or_floats = 0x755,
  of_all = 0x7FF
};

bool is_among(const Type& type, Types types);

/// What a row's `needs` is if every OpenCL device has it. Otherwise that is a compiler's feature, or empty.
inline constexpr std::string_view opencl_only = "opencl";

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
  /// $x, $y and $z are the operands in the type $T, whose lanes are of the type $t and have $B bits. $N is its width,
  /// and $U its unsigned twin. $X, $Y and $Z are the operands in an unsigned type that is not promoted, and so may
  /// wrap. $C is a signed byte. The result is converted to $T.
  std::string_view text;
  /// Nothing where it is undefined, or not exact.
  std::optional<Integer> (*result)(const Operands&);
  Types types = of_integers;
  std::string_view vector_text = {};  ///< For OpenCL's vectors: "=" if it is `text`, and empty if they lack it.
  std::string_view needs = {};

  bool takes(const ValueType& type) const {
    return is_among(*type.scalar, types) && (!type.is_vector() || !vector_text.empty());
  }
};

/// The first so many take integers of every type and width, and two operands.
inline constexpr std::size_t basic_operations = 8;

const std::vector<Operation>& operations();

/// The operation with this name, on these operands.
Node operation(std::string_view name, Nodes operands, ValueType type = {});

struct Atomic {
  std::string_view name;
  /// Those of one class give the same in any order. In class 0 the order matters.
  int order_class;
  std::string_view opencl;  ///< What follows `atomic_`. $p is the address, and $x the operand.
  std::string_view cuda;
  Integer (*result)(Integer held, Integer x);
  bool takes_signed = true;
  std::string_view pooling = {};  ///< The function that combines the operands of a sub-group.
};

const std::vector<Atomic>& atomics();

inline constexpr std::size_t warp_size = 32;

/// A function of the operands of a whole work-group, warp or sub-group.
struct Collective {
  /// The operands of those who take part, by their lanes.
  struct Operands {
    std::span<const std::optional<Integer>> x;
    std::size_t lane;
    Integer y;
  };

  /// Which work-items form a sub-group is up to the device, so those rows give what does not depend on that.
  enum class Scope : std::uint8_t { work_group, sub_group, warp };

  std::string_view name;
  Scope scope;
  std::string_view text;  ///< $x has the result's type, and $y is a uint. In a warp, `mask` has those who take part.
  std::optional<Integer> (*result)(const Operands&);
  std::string_view needs;
  bool may_be_partial = false;  ///< Only some need take part.
};

const std::vector<Collective>& collectives();

}  // namespace gpuassay::generator
