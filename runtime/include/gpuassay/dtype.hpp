#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "gpuassay/export.hpp"

namespace gpuassay {

struct Field;

/// An element type, as a run-time value: a number type named as in NumPy, or a struct.
class GPUASSAY_API Dtype {
 public:
  enum class Kind : std::uint8_t { boolean, signed_integer, unsigned_integer, floating, structure };

  /// "bool", "int8" to "uint64", or "float16" to "float64". Anything else is an ArgumentError.
  static Dtype named(std::string_view name);
  /// The number type of a kind and a size in bytes.
  static Dtype number(Kind kind, std::size_t size);
  /// A struct with C's layout. Kernels and operators know it by `name`.
  static Dtype structure(const std::string& name, const std::vector<Field>& fields);

  /// The dtype of a C++ number type.
  template <class T>
  static Dtype of() {
    static_assert(std::is_arithmetic_v<T>, "describe a struct with Dtype::structure");
    if constexpr (std::is_same_v<T, bool>) return number(Kind::boolean, 1);
    if constexpr (std::is_floating_point_v<T>) return number(Kind::floating, sizeof(T));
    return number(std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer, sizeof(T));
  }

  Kind kind() const noexcept;
  std::size_t size() const noexcept;
  std::size_t alignment() const noexcept;
  /// NumPy's name, or the struct's.
  const std::string& name() const noexcept;
  /// The type's name in a kernel. A bool is stored as uchar, and a float16 as ushort.
  const std::string& device_name() const noexcept;
  /// Source text that declares a struct, and may be repeated. Empty for numbers.
  const std::string& declaration() const noexcept;
  /// A struct's members. A number has none.
  const std::vector<Field>& fields() const noexcept;
  /// Whether it is float64, or a struct with one inside.
  bool holds_float64() const noexcept;
  /// Whether it is, or holds, a struct that has padding or starts with a one-byte number.
  bool is_irregular() const noexcept;
  bool is_integer() const noexcept { return kind() == Kind::signed_integer || kind() == Kind::unsigned_integer; }

  bool operator==(const Dtype& other) const noexcept;

 private:
  struct Description;
  static const std::vector<Description>& numbers();
  explicit Dtype(const Description& permanent);
  explicit Dtype(std::shared_ptr<const Description> description);

  std::shared_ptr<const Description> description_;
};

/// A member of a struct. With a count above 1 it is an array.
struct Field {
  std::string name;
  Dtype dtype;
  std::size_t count = 1;
};

/// The type in which NumPy 2 adds arrays of these two types.
GPUASSAY_API Dtype promote(const Dtype& left, const Dtype& right);

/// The bits of the nearest float16, with ties to even.
GPUASSAY_API std::uint16_t to_float16(double value) noexcept;
/// The exact value of a float16's bits.
GPUASSAY_API double from_float16(std::uint16_t bits) noexcept;

}  // namespace gpuassay
