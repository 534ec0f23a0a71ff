#include "gpuassay/texture.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "array_access.hpp"
#include "context_state.hpp"
#include "gpuassay/error.hpp"
#include "strides.hpp"
#include "texture_state.hpp"

namespace gpuassay {
namespace {

using backend::ImageDescription;

void require_sampler(const ImageDescription& image) {
  const TextureOptions& options = image.options;
  const bool reads_floats = image.channel.kind() == Dtype::Kind::floating || options.normalized_values;
  const bool repeats = options.address == Address::wrap || options.address == Address::mirror;
  if (options.normalized_values && (!image.channel.is_integer() || image.channel.size() > 2)) {
    throw ArgumentError("only 8- and 16-bit integers can be read as normalised values");
  }
  if (options.filter == Filter::linear && !reads_floats) {
    throw ArgumentError("the linear filter needs float16, float32 or normalised values");
  }
  if (repeats && !options.normalized_coordinates) {
    throw ArgumentError("the wrap and mirror address modes need normalised coordinates");
  }
  const bool samples = options.filter != Filter::nearest || options.address != Address::clamp;
  if (image.dimensions == 1 && (samples || options.normalized_coordinates)) {
    throw ArgumentError("a linear texture is fetched by index, and has no sampler; make it 2D with one row");
  }
}

void require_extent(const DeviceInfo& device, const ImageDescription& image, const Shape& shape) {
  const std::array limits{device.max_texture_linear, device.max_texture_2d, device.max_texture_3d};
  const std::size_t limit = limits.at(image.dimensions - 1);
  if (limit == 0) throw Unsupported(fmt::format("{} has no {}D textures", device.id, image.dimensions));
  if (*std::max_element(image.extent.begin(), image.extent.end()) > limit) {
    throw Unsupported(fmt::format("{}D textures on {} have at most {} texels a side, too few for shape {}",
                                  image.dimensions, device.id, limit, detail::to_string(shape)));
  }
}

bool has_format(const Queue& queue, const ImageDescription& image) {
  const int channels = image.options.channels;
  const bool plain_type = image.channel.size() <= 4 && image.channel.kind() != Dtype::Kind::structure &&
                          image.channel.kind() != Dtype::Kind::boolean;
  return plain_type && (channels == 1 || channels == 2 || channels == 4) && queue.state().session->has_format(image);
}

void require_format(const Queue& queue, const ImageDescription& image) {
  if (has_format(queue, image)) return;
  std::string working;
  for (const int channels : {1, 2, 4}) {
    ImageDescription other = image;
    other.options.channels = channels;
    if (has_format(queue, other)) working += fmt::format("{}{}", working.empty() ? "" : " or ", channels);
  }
  const std::string channel = (image.options.normalized_values ? "normalised " : "") + image.channel.name();
  throw Unsupported(fmt::format("{} has no textures of {} {} channels; {}", queue.device_info().id,
                                image.options.channels, channel,
                                working.empty() ? "4 channels of 8-, 16- or 32-bit integers, float16 or float32 work"
                                                : fmt::format("{} {} channels work", working, channel)));
}

ImageDescription describe(const Queue& queue, const Layout& layout, const TextureOptions& options) {
  queue.state().session->require_usable();
  Shape shape = layout.shape();
  if (options.channels != 1) {
    if (shape.empty() || shape.back() != options.channels) {
      throw ArgumentError(fmt::format("the last axis of shape {} must hold the texture's {} channels",
                                      detail::to_string(shape), options.channels));
    }
    shape.pop_back();
  }
  if (shape.empty() || shape.size() > 3 || layout.size() == 0) {
    throw ArgumentError(
        fmt::format("a texture needs one to three axes with texels on each, not shape {}", detail::to_string(shape)));
  }
  ImageDescription image{static_cast<int>(shape.size()), {1, 1, 1}, layout.dtype(), options};
  std::copy(shape.rbegin(), shape.rend(), image.extent.begin());
  if (image.channel == Dtype::of<double>() && options.channels <= 2) {
    image.channel = Dtype::of<std::uint32_t>();
    image.options.channels *= 2;
  }
  require_sampler(image);
  require_extent(queue.device_info(), image, layout.shape());
  require_format(queue, image);
  return image;
}

std::shared_ptr<detail::TextureState> make_image(const Queue& queue, const ImageDescription& image) {
  const std::size_t bytes = image.row_bytes() * image.extent[1] * image.extent[2];
  auto state = std::make_shared<detail::TextureState>(detail::TextureState{queue, image.dimensions});
  state->image = queue.state().ledger->take_unpooled(bytes, "texture",
                                                     [&] { return queue.state().session->make_image(image, {}); });
  return state;
}

std::shared_ptr<detail::TextureState> make_linear(const Array& data, const ImageDescription& image) {
  const Queue& queue = data.queue();
  const std::size_t alignment = queue.device_info().linear_texture_alignment;
  const std::size_t start = detail::start_of(data);
  const bool direct = data.layout().is_contiguous() && (start == 0 || (alignment != 0 && start % alignment == 0));
  const Array storage = direct ? data : detail::allocate_array(queue, Layout(data.dtype(), data.shape()), "texture");
  const backend::Region texels = detail::region_on(queue, detail::bytes_of(storage));
  auto state = std::make_shared<detail::TextureState>(detail::TextureState{queue, 1, data, storage});
  state->image = queue.state().ledger->take_unpooled(0, "texture",
                                                     [&] { return queue.state().session->make_image(image, texels); });
  return state;
}

}  // namespace

backend::Region detail::TextureState::use_on(const Queue& target) const {
  if (source && storage) {
    if (!coincide(*source, *storage)) storage->on(target).assign(*source);
    region_on(target, storage->buffer());
  }
  return {image->use_on(target.stream())};
}

Texture::Texture(const Array& data, const TextureOptions& options) {
  const Queue& queue = data.queue();
  const ImageDescription image = describe(queue, data.layout(), options);
  if (image.dimensions == 1) {
    state_ = make_linear(data, image);
    return;
  }
  state_ = make_image(queue, image);
  // Drivers differ on which offsets they take in a copy to an image.
  const bool direct = data.layout().is_contiguous() && detail::start_of(data) == 0;
  const Array packed = direct ? data : detail::temporary_copy(queue, data);
  queue.stream()->copy_image(*state_->use_on(queue).memory, image, detail::region_on(queue, detail::bytes_of(packed)));
}

Texture::Texture(const Queue& queue, const HostView& data, const TextureOptions& options) {
  const ImageDescription image = describe(queue, data.layout, options);
  const Layout packed(data.layout.dtype(), data.layout.shape());
  if (image.dimensions == 1) {
    const Array texels = detail::allocate_array(queue, packed, "texture");
    texels.set(data);
    state_ = make_linear(texels, image);
    return;
  }
  state_ = make_image(queue, image);
  std::vector<std::byte> rearranged(data.layout.is_contiguous() ? 0 : packed.nbytes());
  if (!rearranged.empty()) detail::copy_on_host(rearranged.data(), packed, data);
  queue.stream()->write_image(*state_->use_on(queue).memory, image, rearranged.empty() ? data.data : rearranged.data());
}

int Texture::dimensions() const noexcept {
  return state_->dimensions;
}

}  // namespace gpuassay
