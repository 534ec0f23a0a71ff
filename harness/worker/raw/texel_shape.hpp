#pragma once

#include <algorithm>
#include <array>

#include "gpuassay/host_array.hpp"
#include "gpuassay/texture.hpp"

namespace gpuassay::raw {

/// A texture's width, height and depth, from its texels' shape.
struct TexelShape {
  std::size_t dimensions;
  std::array<std::size_t, 3> extent{1, 1, 1};

  TexelShape(const HostArray& texels, const TextureOptions& options)
      : dimensions(texels.shape().size() - (options.channels > 1 ? 1 : 0)) {
    std::reverse_copy(texels.shape().begin(), texels.shape().begin() + static_cast<std::ptrdiff_t>(dimensions),
                      extent.begin());
  }
};

}  // namespace gpuassay::raw
