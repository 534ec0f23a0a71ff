// Raw textures, and what only OpenCL's images have.

#include "raw/opencl.hpp"
#include "textures.hpp"

namespace gpuassay::cases {
namespace {

using raw::Argument;
using raw::Arguments;
using raw::Object;

const std::vector<std::string> texture_users{"texture/*", "driver/texture*", "driver/image*", "lifetime/*"};

class ImageCase : public raw::OpenClCase {
 public:
  explicit ImageCase(worker::Trial& trial) : OpenClCase(trial) { require(info().max_texture_2d > 0, "textures"); }

  HostArray read(const TextureProbe& probe, Arguments texture) const {
    const Object out = poisoned(TextureProbe::reads * 16);
    texture.insert(texture.begin(), {Argument::handle(out), Argument::handle(buffer(probe.coordinates))});
    driver().launch(driver().build(embedded("textures.cl")), probe.reader(), {TextureProbe::reads}, {256}, texture);
    return contents(out, probe.sampler.read_dtype(), {TextureProbe::reads, 4});
  }

  HostArray read_uploaded(const TextureProbe& probe, bool through_buffer = false) const {
    return read(probe, driver().texture(probe.texels, probe.options, through_buffer));
  }
};

}  // namespace

GPUASSAY_CASE_WITH(ImageCase, driver, texture_format,
                   Grid()
                       .quick({{"kind", {"2d"}}, every_format, {"channels", {1, 4}}})
                       .quick({{"kind", {"linear", "2d", "3d"}}, {"format", {"float32"}}, {"channels", {1, 2, 4}}})
                       .full({{"kind", {"linear", "2d", "3d"}}, every_format, {"channels", {1, 2, 4}}})
                       .explains(texture_users)) {
  const TextureProbe probe(parameters(), inputs());
  probe.expect_reads(read_uploaded(probe), info());
}

GPUASSAY_CASE_WITH(
    ImageCase, driver, texture_sampler,
    Grid()
        .quick({{"kind", {"2d", "3d"}}, every_filter, every_address, {"format", {"float32"}}, {"channels", {4}}})
        .full({{"kind", {"2d", "3d"}},
               every_filter,
               every_address,
               {"format", {"float32", "unorm8", "snorm16"}},
               {"channels", {1, 4}}})
        .explains(texture_users)) {
  const TextureProbe probe(parameters(), inputs());
  probe.expect_reads(read_uploaded(probe), info());
}

GPUASSAY_CASE_WITH(ImageCase, driver, texture_from_buffer,
                   Grid().quick({{"kind", {"2d", "3d"}}}).explains({"texture/from_device_array/*"})) {
  const TextureProbe probe(parameters(), inputs());
  probe.expect_reads(read_uploaded(probe, true), info());
}

// The weights are sixteenths, which any filter holds exactly, so it should lose less than one step of the format.
GPUASSAY_CASE_WITH(ImageCase, driver, texture_filter_precision,
                   Grid().full({{"format", {"unorm8"}}, {"filter", {"linear"}}, {"channels", {4}}})) {
  const TextureProbe probe(parameters(), inputs());
  probe.sampler.expect_reads(read_uploaded(probe), probe.coordinates, 4, 1.0L / 255);
}

GPUASSAY_CASE_WITH(ImageCase, driver, image_missing_channels,
                   Grid()
                       .quick({{"format", {"float32", "int32"}}, {"address", {"clamp", "border"}}})
                       .only_on("opencl")
                       .explains({"texture/missing_channels/*"})) {
  const TextureProbe probe(parameters(), inputs());
  probe.sampler.expect_reads(read_uploaded(probe), probe.coordinates, 4, 0);
}

GPUASSAY_CASE_WITH(ImageCase, driver, image_row_pitch,
                   Grid().quick({{"format", {"uint8"}}, {"through", {"create", "write"}}}).only_on("opencl")) {
  const TextureProbe probe(parameters(), inputs());
  HostArray padded = inputs().values(uint8, {7, 16});
  reference::View({7, 16}).slice({.stop = 11}, 1).write(padded, probe.texels);
  Object image = opencl().image(probe.texels, probe.options);
  if (text("through") == "create") {
    const cl_image_format format{CL_R, CL_UNSIGNED_INT8};
    const cl_image_desc description{CL_MEM_OBJECT_IMAGE2D, 11, 7, 1, 0, 16, 0, 0, 0, {nullptr}};
    image = raw::create("clCreateImage", clReleaseMemObject, clCreateImage, opencl().context(),
                        CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &format, &description, padded.bytes().data());
  } else {
    const std::array<std::size_t, 3> origin{};
    const std::array<std::size_t, 3> extent{11, 7, 1};
    raw::check(clEnqueueWriteImage(opencl().queue(), raw::memory(image), CL_TRUE, origin.data(), extent.data(), 16, 0,
                                   padded.bytes().data(), 0, nullptr, nullptr),
               "clEnqueueWriteImage");
  }
  const Object sampler = opencl().sampler(false, CL_ADDRESS_CLAMP_TO_EDGE, Filter::nearest);
  probe.expect_reads(read(probe, {Argument::handle(image), Argument::handle(sampler)}), info());
}

GPUASSAY_CASE_WITH(ImageCase, driver, image_on_sub_buffer,
                   Grid().quick({{"kind", {"linear"}}}).only_on("opencl").explains({"texture/follows_its_array/*"})) {
  const TextureProbe probe(parameters(), inputs());
  const Object whole = buffer(overwritten(HostArray(uint8, {8192}), 4096, probe.texels.bytes()));
  const Object part = opencl().sub_buffer(whole, 4096, probe.texels.bytes().size());
  probe.expect_reads(read(probe, {Argument::handle(opencl().image(probe.texels, probe.options, part))}), info());
}

GPUASSAY_CASE_WITH(ImageCase, driver, image_without_addressing, Grid().quick({every_filter}).only_on("opencl")) {
  TextureProbe probe(parameters(), inputs());
  // Only reads that stay well inside are defined.
  for (float& coordinate : probe.coordinates.as<float>()) {
    coordinate = std::clamp(coordinate, 1.0625F, 5.9375F);
  }
  Arguments texture = driver().texture(probe.texels, probe.options, false);
  texture[1] = Argument::handle(opencl().sampler(false, CL_ADDRESS_NONE, probe.options.filter));
  probe.expect_reads(read(probe, texture), info());
}

}  // namespace gpuassay::cases
