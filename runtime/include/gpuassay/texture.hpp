#pragma once

#include <cstdint>
#include <memory>

#include "gpuassay/array.hpp"

namespace gpuassay {

namespace detail {
struct TextureState;
}

enum class Filter : std::uint8_t { nearest, linear };

/// What a coordinate outside the texture reads.
enum class Address : std::uint8_t {
  clamp,   ///< The nearest edge.
  border,  ///< Zero in each of the texture's channels.
  wrap,    ///< The texture repeated. Needs normalised coordinates.
  mirror,  ///< The texture reflected. Needs normalised coordinates.
};

struct TextureOptions {
  int channels = 1;                ///< 1, 2 or 4. Above 1 they are the last axis of the data.
  bool normalized_values = false;  ///< 8- and 16-bit integers read as floats in [0, 1] or [-1, 1].
  bool normalized_coordinates = false;
  Filter filter = Filter::nearest;
  Address address = Address::clamp;
};

/// Read-only texels with their sampler. The data's last axis (before the channels) is x, in any memory order.
class GPUASSAY_API Texture {
 public:
  /// One axis gives a linear texture, which reads the array's own memory and is fetched by index.
  /// Two or three give a 2D or 3D texture, which holds a copy.
  explicit Texture(const Array& data, const TextureOptions& options = {});
  /// Uploads a texture of one to three axes.
  Texture(const Queue& queue, const HostView& data, const TextureOptions& options = {});

  /// 1 for a linear texture, else 2 or 3.
  int dimensions() const noexcept;

  /// For the runtime's own use.
  detail::TextureState& state() const noexcept { return *state_; }

 private:
  std::shared_ptr<detail::TextureState> state_;
};

}  // namespace gpuassay
