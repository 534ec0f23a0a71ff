#pragma once

// A kernel's parameters, and whether arguments fit them.

#include "launch/launch.hpp"

namespace gpuassay::launch {

/// What a driver tells of a kernel's parameter. CUDA tells only its size, and OpenCL only the rest.
struct Parameter {
  enum class Kind : std::uint8_t { unknown, value, buffer, local, image, sampler };

  Kind kind = Kind::unknown;
  std::size_t bytes = 0;
  std::string type = {};
  std::string name = {};
  bool is_read = false;  ///< For an image, as is the next.
  bool is_written = false;
};

/// A type of OpenCL C that is a number or a vector.
struct NumberType {
  const Type* element;
  std::size_t width;  ///< As it is stored: a vector of three has the size of one of four.

  /// From a name such as "float4".
  static std::optional<NumberType> named(const std::string& name);
  std::size_t bytes() const { return width * element->bits / 8; }
};

/// Throws std::logic_error, which says what does not fit.
void require_fit(const Launch& launch, const std::vector<Parameter>& parameters);

}  // namespace gpuassay::launch
