#pragma once

// Functions of real numbers, as rows of a table.

#include "kernel_checks/formula.hpp"

namespace gpuassay::kernel_checks {

/// The references are this close to the truth, in ULPs of float64, as their test against MPFR shows.
inline constexpr Real reference_error = 1.0 / 64;

/// What a reference is given.
struct Call {
  Real x, y, z;
  const Type& t;
  bool cuda;
  bool flushes;  ///< The device may take a denormal for zero.
  Rounding rounding;
};

/// What a reference gives.
struct Want {
  Real value;
  std::optional<Real> other = {};  ///< It is right too.
  Real absolute = 0;               ///< An error that is allowed, if it is more than the limit in ULPs.
  bool is_defined = true;          ///< Otherwise the inputs are not used.

  template <class Number>
  Want(Number exact) : value(exact) {}
  Want or_else(Real second) && { return other = second, *this; }
  Want or_any_zero() && { return value == 0 ? std::move(*this).or_else(-value) : *this; }
  Want give_or_take(Real error) && { return absolute = error, *this; }
  Want only_if(bool holds) && { return is_defined = holds, *this; }
};

// clang-format off
#define GPUASSAY_REFERENCE(...) +[](const Call& call) -> Want { \
  [[maybe_unused]] const auto& [x, y, z, t, cuda, flushes, rounding] = call; return __VA_ARGS__; }
// clang-format on

/// The greatest error for each type, in ULPs. 0 means correctly rounded.
struct Limits {
  static constexpr double absent = -1;     ///< The API has no such function.
  static constexpr double unbounded = -2;  ///< Only its special values are specified.
  static constexpr double undefined = -3;  ///< Not even those are.

  double float32 = absent;
  double float64 = absent;
  double float16 = absent;

  double of(const Type& type) const { return type.bits == 32 ? float32 : type.bits == 64 ? float64 : float16; }
};

enum class Gives : std::uint8_t { real, integer, truth };

struct RealFunction {
  std::string name;            ///< Rows of one name are one case.
  std::string_view arguments;  ///< x, y and z are floats; n is an int, and u an unsigned integer of the floats' size.
  Limits opencl;
  Limits cuda;  ///< Its guide promises only the zeros. The others are the greatest errors that NVIDIA has seen.
  Want (*reference)(const Call&);
  std::string code = {};  ///< By default a call of `name`. $f is CUDA's suffix for float32.
  Gives gives = Gives::real;
  std::string options = {};
  std::string feature = {};
  Rounding rounding = Rounding::nearest;

  /// What the target must have for this function, beside the type itself. Some may be empty.
  std::vector<std::string> features_for(const Target& target, const Type& type) const;
};

const std::vector<RealFunction>& real_functions();

/// How a reference's value is turned into what a device may give.
struct Precision {
  double ulps = 0;
  bool is_observed = false;  ///< Then only an error of half of the digits is a failure, and less is a note.
  bool may_flush = false;    ///< Whatever the device says.
  Rounding rounding = Rounding::nearest;
};

/// The oracle for a formula whose inputs are up to three scalars, and whose output is one. `scale` multiplies the
/// reference's value.
Formula::Reference real_oracle(const Formula& formula, const Target& target, Want (*reference)(const Call&),
                               const Precision& precision, int scale = 1);

}  // namespace gpuassay::kernel_checks
