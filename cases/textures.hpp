#pragma once

// The grids of texture formats and samplers, for the runtime's cases and the raw ones alike.

#include <map>

#include "vocabulary.hpp"

namespace gpuassay::cases {

inline const Axis every_format{"format",
                               {"int8", "uint8", "int16", "uint16", "int32", "uint32", "snorm8", "unorm8", "snorm16",
                                "unorm16", "float16", "float32"}};
inline const Axis every_filter{"filter", {"nearest", "linear"}};
inline const Axis every_address{
    "address", {"clamp", "border", "clamp_normalized", "border_normalized", "wrap_normalized", "mirror_normalized"}};

inline Grid formats_grid() {
  return Grid()
      .quick({{"kind", {"2d"}}, every_format, {"channels", {1, 4}}})
      .quick({{"kind", {"linear", "2d", "3d"}}, {"format", {"float32"}}, {"channels", {1, 2, 4}}})
      .full({{"kind", {"linear", "2d", "3d"}}, every_format, {"channels", {1, 2, 4}}});
}

inline Grid samplers_grid() {
  return Grid()
      .quick({{"kind", {"2d", "3d"}}, every_filter, every_address, {"format", {"float32"}}, {"channels", {4}}})
      .full({{"kind", {"2d", "3d"}},
             every_filter,
             every_address,
             {"format", {"float32", "unorm8", "snorm16"}},
             {"channels", {1, 4}}});
}

/// Random texels of odd extents, and reads of them to compare. Axes that a grid lacks mean a 2D float32 texture
/// of one channel, with the nearest filter and clamping.
struct TextureProbe {
  static constexpr std::int64_t reads = 1024;

  TextureOptions options;
  HostArray texels;
  reference::Sampler sampler;
  HostArray coordinates;

  TextureProbe(const Parameters& parameters, Inputs& inputs)
      : options(options_of(parameters)),
        texels(inputs.values(channel_of(parameters), shape_of(parameters))),
        sampler(texels, options),
        coordinates(sampler.draw_coordinates(inputs, reads)) {}

  /// The kernel in textures.cl that reads it.
  std::string reader() const {
    return "read_" + std::to_string(texels.shape().size() - (options.channels > 1 ? 1 : 0)) + "d_" +
           sampler.read_dtype().name();
  }

  /// Compares the channels that the texture has.
  void expect_reads(const HostArray& actual, const DeviceInfo& device) const {
    sampler.expect_reads(actual, coordinates, options.channels, sampler.bound(device.filter_weight_bits));
  }

 private:
  static std::string choice(const Parameters& parameters, const std::string& axis, const std::string& usual) {
    return parameters.has(axis) ? parameters.text(axis) : usual;
  }

  static TextureOptions options_of(const Parameters& parameters) {
    const std::map<std::string, Address> modes{
        {"clamp", Address::clamp}, {"border", Address::border}, {"wrap", Address::wrap}, {"mirror", Address::mirror}};
    const std::string address = choice(parameters, "address", "clamp");
    return {.channels = std::stoi(choice(parameters, "channels", "1")),
            .normalized_values = choice(parameters, "format", "").find("norm") != std::string::npos,
            .normalized_coordinates = address.ends_with("_normalized"),
            .filter = choice(parameters, "filter", "nearest") == "linear" ? Filter::linear : Filter::nearest,
            .address = modes.at(address.substr(0, address.find('_')))};
  }

  static Dtype channel_of(const Parameters& parameters) {
    std::string format = choice(parameters, "format", "float32");
    if (format.starts_with("snorm")) format.replace(0, 5, "int");
    if (format.starts_with("unorm")) format.replace(0, 5, "uint");
    return Dtype::named(format);
  }

  static Shape shape_of(const Parameters& parameters) {
    const std::map<std::string, Shape> shapes{{"linear", {101}}, {"2d", {7, 11}}, {"3d", {3, 5, 7}}};
    Shape shape = shapes.at(choice(parameters, "kind", "2d"));
    if (const int channels = options_of(parameters).channels; channels > 1) shape.push_back(channels);
    return shape;
  }
};

}  // namespace gpuassay::cases
