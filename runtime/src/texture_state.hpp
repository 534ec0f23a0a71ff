#pragma once

#include <memory>
#include <optional>

#include "ledger.hpp"

namespace gpuassay::detail {

/// What the copies of a Texture share.
struct TextureState {
  Queue queue;
  int dimensions;
  std::optional<Array> source = {};   ///< What a linear texture shows.
  std::optional<Array> storage = {};  ///< What it reads: the source, or a copy where the driver needs one.
  std::shared_ptr<Block> image = {};  ///< Last, so that it goes before the memory under it.

  /// The image for a launch on `target`, brought up to date with its source.
  backend::Region use_on(const Queue& target) const;
};

}  // namespace gpuassay::detail
