#pragma once

#include <optional>
#include <vector>

#include "gpuassay/kernel.hpp"
#include "signature.hpp"

namespace gpuassay::detail {

/// An argument that suits its parameter. Which member is set follows from how the parameter is passed.
struct BoundArgument {
  std::vector<std::byte> value = {};
  std::optional<Array> memory = {};  ///< A buffer is kept as an array of bytes.
  std::optional<Texture> texture = {};
  std::size_t local_bytes = 0;
};

/// An ArgumentError that shows the signature, unless it has `count` parameters.
void require_argument_count(const Signature& signature, std::size_t count);

/// Checks and converts one argument. An error names the position, the parameter, what came, and the remedy.
BoundArgument bind_argument(const Queue& queue, const Signature& signature, std::size_t position,
                            const Argument& argument);

}  // namespace gpuassay::detail
