// Raw textures, on both APIs.

#include "driver/texture_case.hpp"

namespace gpuassay::cases {
namespace {

using TextureCase = ReadsTextures<raw::RawCase>;

const std::vector<std::string> texture_users{"texture/*", "driver/texture*", "driver/image*", "lifetime/*"};

}  // namespace

GPUASSAY_CASE_WITH(TextureCase, driver, texture_format,
                   raw::grid(raw::textures, formats_grid()).explains(texture_users)) {
  const TextureProbe probe(parameters(), inputs());
  probe.expect_reads(read_uploaded(probe), info());
}

GPUASSAY_CASE_WITH(TextureCase, driver, texture_sampler,
                   raw::grid(raw::textures, samplers_grid()).explains(texture_users)) {
  const TextureProbe probe(parameters(), inputs());
  probe.expect_reads(read_uploaded(probe), info());
}

GPUASSAY_CASE_WITH(TextureCase, driver, texture_from_buffer,
                   raw::grid(raw::textures).quick({{"kind", {"2d", "3d"}}}).explains({"texture/from_device_array/*"})) {
  const TextureProbe probe(parameters(), inputs());
  probe.expect_reads(read_uploaded(probe, true), info());
}

// The weights are sixteenths, which any filter holds exactly, so it should lose less than one step of the format.
GPUASSAY_CASE_WITH(TextureCase, driver, texture_filter_precision,
                   raw::grid(raw::textures).full({{"format", {"unorm8"}}, {"filter", {"linear"}}, {"channels", {4}}})) {
  const TextureProbe probe(parameters(), inputs());
  probe.sampler.expect_reads(read_uploaded(probe), probe.coordinates, 4, 1.0L / 255);
}

}  // namespace gpuassay::cases
