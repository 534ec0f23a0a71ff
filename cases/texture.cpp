// Textures, against a host sampler.

#include "textures.hpp"

namespace gpuassay::cases {
namespace {

using reference::View;

class TextureCase : public Fixture {
 public:
  using Fixture::Fixture;

  HostArray read(const TextureProbe& probe, const Texture& texture) const {
    const Output out = output(probe.sampler.read_dtype(), {TextureProbe::reads, 4});
    kernel(embedded("textures.cl"), probe.reader())(TextureProbe::reads, out, upload(probe.coordinates), texture);
    out.expect_guards();
    return download(out);
  }

  void expect_shows(const TextureProbe& probe, const Texture& texture) const {
    probe.expect_reads(read(probe, texture), info());
  }

  void check_uploaded() const {
    const TextureProbe probe(parameters(), inputs());
    expect_shows(probe, Texture(context().queue(), probe.texels, probe.options));
  }
};

}  // namespace

GPUASSAY_CASE_WITH(TextureCase, texture, format, formats_grid()) {
  check_uploaded();
}

GPUASSAY_CASE_WITH(TextureCase, texture, sampler, samplers_grid()) {
  check_uploaded();
}

GPUASSAY_CASE_WITH(TextureCase, texture, from_device_array,
                   Grid().quick({{"kind", {"2d", "3d"}}, {"order", {"c", "fortran"}}})) {
  const TextureProbe probe(parameters(), inputs());
  expect_shows(probe, Texture(upload(probe.texels).copy(text("order") == "c" ? Order::c : Order::fortran)));
}

GPUASSAY_CASE_WITH(TextureCase, texture, fortran_order, Grid()) {
  const TextureProbe probe(parameters(), inputs());
  const HostArray columns = View(probe.texels.shape()).transpose({1, 0}).read(probe.texels);
  const HostView host(columns.bytes().data(), Layout(float32, probe.texels.shape(), Order::fortran));
  expect_shows(probe, Texture(context().queue(), host));
}

GPUASSAY_CASE_WITH(TextureCase, texture, padded_rows, Grid().quick({{"format", {"uint8"}}})) {
  const TextureProbe probe(parameters(), inputs());
  HostArray padded = inputs().values(uint8, {7, 16});
  View({7, 16}).slice({.stop = 11}, 1).write(padded, probe.texels);
  expect_shows(probe, Texture(context().queue(), {padded.bytes().data(), Layout(uint8, {7, 11}, Strides{16, 1})}));
}

GPUASSAY_CASE_WITH(TextureCase, texture, follows_its_array,
                   Grid().quick({{"kind", {"linear"}}, {"start", {0, 1, 256}}})) {
  const TextureProbe probe(parameters(), inputs());
  const Array view = upload(inputs().values(float32, {500})).slice({number("start"), number("start") + 101});
  const Texture texture(view);
  view.set(probe.texels);
  expect_shows(probe, texture);
}

GPUASSAY_CASE_WITH(TextureCase, texture, missing_channels,
                   Grid().quick({{"format", {"float32", "int32"}}, {"address", {"clamp", "border"}}})) {
  require(info().fills_missing_channels, "a specification of what missing channels read as");
  const TextureProbe probe(parameters(), inputs());
  probe.sampler.expect_reads(read(probe, Texture(context().queue(), probe.texels, probe.options)), probe.coordinates, 4,
                             0);
}

GPUASSAY_CASE(texture, two_in_one_kernel, Grid()) {
  const HostArray first = inputs().values(float32, {5, 8});
  const HostArray second = inputs().values(float32, {8, 5});
  const Output out = output(float32, {5, 8});
  const Queue queue = context().queue();
  kernel(embedded("textures.cl"), "add_two")({Range{8, 5}}, out, Texture(queue, first), Texture(queue, second));
  expect_equal(out, reference::calculate(Arithmetic::add, first, View({8, 5}).transpose({1, 0}).read(second), float32));
}

GPUASSAY_CASE(texture, float64, Grid()) {
  require(info().float64, "float64");
  const HostArray host = inputs().values(float64, {256});
  const Texture texture(upload(host));
  const Output out = output(float64, {256});
  kernel(embedded("textures.cl"), "fetch_doubles")(256, out, texture);
  expect_equal(out, host);
}

GPUASSAY_CASE(texture, refusals, Grid()) {
  require(info().max_texture_2d > 0, "textures");
  const Queue queue = context().queue();
  // Without this format the case is unsupported, and driver/required_formats fails.
  const Texture working(queue, HostArray(uint8, {4, 4, 4}), {.channels = 4});
  const HostArray bytes(uint8, {4, 4});
  expect_error<Unsupported>(
      [&] {
        Texture(queue, HostArray(uint8, {4, 4, 3}), {.channels = 3});
      },
      {"3 uint8", "4 uint8 channels work"});
  expect_error<ArgumentError>([&] { Texture(queue, bytes, {.filter = Filter::linear}); }, {"linear filter"});
  expect_error<ArgumentError>([&] { Texture(queue, bytes, {.address = Address::wrap}); }, {"normalised coordinates"});
  expect_error<ArgumentError>([&] { Texture(queue, bytes, {.channels = 2}); }, {"last axis"});
  expect_error<ArgumentError>([&] { Texture(queue, HostArray(uint8, {4, 0})); });
  const Array floats = context().empty(float32, {4});
  const Texture flat(queue, HostArray(float32, {4, 4, 4}), {.channels = 4});
  expect_error<ArgumentError>([&] { kernel(embedded("textures.cl"), "read_3d_float32")(1, floats, floats, flat); },
                              {"3D texture"});
}

}  // namespace gpuassay::cases
