// Kernels' reads of images, where OpenCL differs from CUDA.

#include "driver/texture_case.hpp"
#include "raw/opencl.hpp"

namespace gpuassay::cases {

using raw::Argument;
using raw::Arguments;
using raw::Object;
using ImageCase = ReadsTextures<raw::OpenClCase>;

GPUASSAY_CASE_WITH(ImageCase, driver, image_missing_channels,
                   raw::grid(raw::images,
                             "A CL_R image reads as (r, 0, 0, 1), and its border as (0, 0, 0, 1) (OpenCL C, Image Read "
                             "and Write Functions).")
                       .quick({{"format", {"float32", "int32"}}, {"address", {"clamp", "border"}}})
                       .only_on("opencl")
                       .explains({"texture/missing_channels/*"})) {
  const TextureProbe probe(parameters(), inputs());
  probe.sampler.expect_reads(read_uploaded(probe), probe.coordinates, 4, 0);
}

GPUASSAY_CASE_WITH(ImageCase, driver, image_row_pitch,
                   raw::grid(raw::images,
                             "The row pitch gives the bytes from one row of the host's data to the next "
                             "(clCreateImage, clEnqueueWriteImage).")
                       .quick({{"format", {"uint8"}}, {"through", {"create", "write"}}})
                       .only_on("opencl")) {
  const TextureProbe probe(parameters(), inputs());
  HostArray padded = inputs().values(uint8, {7, 16});
  reference::View({7, 16}).slice({.stop = 11}, 1).write(padded, probe.texels);
  auto image = opencl().image(probe.texels, probe.options);
  if (text("through") == "create") {
    const cl_image_format format{CL_R, CL_UNSIGNED_INT8};
    const cl_image_desc description{CL_MEM_OBJECT_IMAGE2D, 11, 7, 1, 0, 16, 0, 0, 0, {nullptr}};
    image = RAW(clCreateImage).make(context(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &format, &description, padded);
  } else {
    const std::array<std::size_t, 3> origin{};
    const std::array<std::size_t, 3> extent{11, 7, 1};
    RAW(clEnqueueWriteImage)(queue(), image, CL_TRUE, origin, extent, 16, 0, padded);
  }
  const Object sampler = opencl().sampler(false, CL_ADDRESS_CLAMP_TO_EDGE, Filter::nearest);
  probe.expect_reads(read(probe, {Argument::handle(image), Argument::handle(sampler)}), info());
}

GPUASSAY_CASE_WITH(
    ImageCase, driver, image_on_sub_buffer,
    raw::grid(raw::images,
              "A 1D image buffer takes its texels from any buffer object, and a sub-buffer is one (clCreateImage).")
        .quick({{"kind", {"linear"}}})
        .only_on("opencl")
        .explains({"texture/follows_its_array/*"})) {
  const TextureProbe probe(parameters(), inputs());
  const Object whole = buffer(overwritten(HostArray(uint8, {8192}), 4096, probe.texels.bytes()));
  const Object part = opencl().sub_buffer(whole, 4096, probe.texels.bytes().size());
  probe.expect_reads(read(probe, {Argument::handle(opencl().image(probe.texels, probe.options, part))}), info());
}

GPUASSAY_CASE_WITH(
    ImageCase, driver, image_without_addressing,
    raw::grid(
        raw::images,
        "With CL_ADDRESS_NONE, a read inside the image gives its texels (OpenCL C, Image Addressing and Filtering).")
        .quick({every_filter})
        .only_on("opencl")) {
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
