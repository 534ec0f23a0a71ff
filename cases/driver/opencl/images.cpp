// The host's calls on each type of OpenCL's images.

#include <cstring>

#include "driver/box.hpp"
#include "driver/opencl/api_case.hpp"

namespace gpuassay::cases {
namespace {

struct Kind {
  cl_mem_object_type type;
  Triple extent;  ///< As origins and regions count: the layers of an array take the first free axis.
};
const std::map<std::string, Kind> kinds{{"1d", {CL_MEM_OBJECT_IMAGE1D, {13, 1, 1}}},
                                        {"1d_buffer", {CL_MEM_OBJECT_IMAGE1D_BUFFER, {13, 1, 1}}},
                                        {"1d_array", {CL_MEM_OBJECT_IMAGE1D_ARRAY, {13, 5, 1}}},
                                        {"2d", {CL_MEM_OBJECT_IMAGE2D, {13, 5, 1}}},
                                        {"2d_array", {CL_MEM_OBJECT_IMAGE2D_ARRAY, {13, 5, 4}}},
                                        {"3d", {CL_MEM_OBJECT_IMAGE3D, {13, 5, 4}}}};

struct Format {
  cl_image_format format;
  const char* channel;
  std::vector<long double> colour;  ///< For a fill.
  std::vector<long double> texel;   ///< What that must store. Each value is exact or saturates.
};
// clang-format off
const std::map<std::string, Format> formats{
    {"rgba_float32", {{CL_RGBA, CL_FLOAT}, "float32", {1.5, -2, 1e10F, 0x1p-20}, {1.5, -2, 1e10F, 0x1p-20}}},
    {"rgba_float16", {{CL_RGBA, CL_HALF_FLOAT}, "float16", {1.5, -2, 65504, 0x1p-10}, {1.5, -2, 65504, 0x1p-10}}},
    {"rgba_unorm8", {{CL_RGBA, CL_UNORM_INT8}, "uint8", {0.2, 1, -1, 7}, {51, 255, 0, 255}}},
    {"bgra_unorm8", {{CL_BGRA, CL_UNORM_INT8}, "uint8", {0.2, 0.4, 0.6, 0.8}, {153, 102, 51, 204}}},
    {"rgba_unorm16", {{CL_RGBA, CL_UNORM_INT16}, "uint16", {0.2, 1, -1, 7}, {13107, 65535, 0, 65535}}},
    {"rgba_snorm8", {{CL_RGBA, CL_SNORM_INT8}, "int8", {-1, 1, -5 / 127.0, 7}, {-127, 127, -5, 127}}},
    {"rgba_snorm16", {{CL_RGBA, CL_SNORM_INT16}, "int16", {-1, 1, 1 / 7.0, 7}, {-32767, 32767, 4681, 32767}}},
    {"rgba_int8", {{CL_RGBA, CL_SIGNED_INT8}, "int8", {-5, 100, -300, 300}, {-5, 100, -128, 127}}},
    {"rgba_int16", {{CL_RGBA, CL_SIGNED_INT16}, "int16", {-5, 1000, -70000, 70000}, {-5, 1000, -32768, 32767}}},
    {"rgba_int32", {{CL_RGBA, CL_SIGNED_INT32}, "int32", {-5, 7, INT32_MIN, INT32_MAX}, {-5, 7, INT32_MIN, INT32_MAX}}},
    {"rgba_uint8", {{CL_RGBA, CL_UNSIGNED_INT8}, "uint8", {0, 7, 200, 300}, {0, 7, 200, 255}}},
    {"rgba_uint16", {{CL_RGBA, CL_UNSIGNED_INT16}, "uint16", {0, 7, 40000, 70000}, {0, 7, 40000, 65535}}},
    {"rgba_uint32", {{CL_RGBA, CL_UNSIGNED_INT32}, "uint32", {0, 7, 1 << 25 | 1, UINT32_MAX}, {0, 7, 1 << 25 | 1, UINT32_MAX}}},
    {"rg_uint16", {{CL_RG, CL_UNSIGNED_INT16}, "uint16", {1, 2, 3, 4}, {1, 2}}},
    {"r_float32", {{CL_R, CL_FLOAT}, "float32", {1.5, 2, 3, 4}, {1.5}}},
    {"r_unorm8", {{CL_R, CL_UNORM_INT8}, "uint8", {0.2, 0.4, 0.6, 0.8}, {51}}},
    {"a_unorm8", {{CL_A, CL_UNORM_INT8}, "uint8", {0.2, 0.4, 0.6, 0.8}, {204}}},
    {"rgb_565", {{CL_RGB, CL_UNORM_SHORT_565}, "uint16", {1, 1 / 3.0, 0, 1}, {31 << 11 | 21 << 5}}}};
// clang-format on

/// An image of the grid's kind and format, with random texels, and a region of it that touches no edge.
class ImageCase : public ApiCase {
 public:
  explicit ImageCase(worker::Trial& trial) : ApiCase(trial) {
    require(info().max_texture_2d > 0 && (text("kind") != "3d" || info().max_texture_3d > 0), "such images");
    for (std::size_t axis = 0; axis < 3; ++axis) {
      origin[axis] = kind.extent[axis] > 1 ? 3 - axis : 0;
      region[axis] = std::max<std::size_t>(kind.extent[axis] - origin[axis] - 1, 1);
    }
    image = make_image(texels);
  }

  Triple in_bytes(Triple triple) const { return {triple[0] * texel.bytes().size(), triple[1], triple[2]}; }
  /// Where a region at this origin lies among the texels.
  Box box_at(const Triple& place) const { return {in_bytes(place), whole.row_pitch, whole.slice_pitch}; }
  /// Bytes that are a valid texel in any format, and no NaN, which a driver might change.
  HostArray draw(std::int64_t size) const { return inputs().integers(uint8, {size}, 8, 120); }

  cl_image_desc describe() const {
    const auto [width, rows, slices] = kind.extent;
    return {kind.type, width, rows, slices, text("kind") == "1d_array" ? rows : slices, 0, 0, 0, 0, {nullptr}};
  }

  Handle<cl_mem> make_image(const HostArray& contents) {
    cl_image_desc description = describe();
    if (text("kind") == "1d_buffer") description.buffer = storage_.emplace_back(poisoned(contents.bytes().size()));
    auto made = opencl().image(format.format, description, CL_MEM_READ_WRITE);
    RAW(clEnqueueWriteImage)(queue(), made, CL_TRUE, Triple{}, kind.extent, 0, 0, contents);
    return made;
  }

  /// A box of the host's with gaps, and the row and slice pitches that say so for this kind of image.
  std::tuple<Box, std::size_t, std::size_t> with_gaps() const {
    const std::size_t row = in_bytes(region)[0] + 2 * texel.bytes().size();
    const Box box{{}, row, row * (region[1] + 1)};
    return {box, row, text("kind") == "1d_array" ? row : kind.extent[2] > 1 ? box.slice_pitch : 0};
  }

  void expect_texels(const HostArray& expected) const {
    HostArray got = draw(expected.size());
    RAW(clEnqueueReadImage)(queue(), image, CL_TRUE, Triple{}, kind.extent, 0, 0, got);
    expect_equal(got, expected);
  }
  /// The region must hold this box of `source`, and the rest must be as it was.
  void expect_region(const HostArray& source, const Box& box) const {
    expect_texels(with_box(texels, box_at(origin), source, box, in_bytes(region)));
  }

  const Kind& kind = kinds.at(text("kind"));
  const Format& format = formats.at(text("format"));
  const HostArray texel = HostArray::of(Dtype::named(format.channel), format.texel);
  const Box whole = Box::dense(in_bytes(kind.extent));
  const HostArray texels = draw(static_cast<std::int64_t>(whole.offset(0, kind.extent[2])));
  Triple origin{};
  Triple region{};

 private:
  std::vector<Handle<cl_mem>> storage_;

 public:
  Handle<cl_mem> image;
};

// Each kind in one format and each format in one kind are quick.
Grid image_grid(const char* rule, const std::vector<Axis>& more = {}) {
  const auto with = [&](std::vector<Axis> axes) {
    axes.insert(axes.begin(), more.begin(), more.end());
    return axes;
  };
  return on_opencl(raw::extras, rule)
      .quick(with({rows_of("kind", kinds), {"format", {"rgba_uint32"}}}))
      .quick(with({{"kind", {"2d"}}, more.empty() ? rows_of("format", formats) : Axis{"format", {"r_unorm8"}}}))
      .full(with({rows_of("kind", kinds), rows_of("format", formats)}));
}

}  // namespace

GPUASSAY_CASE_WITH(ImageCase, driver, image_transfer,
                   image_grid("A read or write moves the region at its origin, with the host's pitches "
                              "(clEnqueueReadImage, clEnqueueWriteImage).",
                              {{"call", {"read", "write"}}})
                       .explains({"driver/image_fill/*", "driver/image_copy/*", "driver/image_map/*"})) {
  const auto [box, row_pitch, slice_pitch] = with_gaps();
  HostArray host = draw(box.bytes(region) + 256);
  if (text("call") == "write") {
    RAW(clEnqueueWriteImage)(queue(), image, CL_FALSE, origin, region, row_pitch, slice_pitch, host);
    return expect_region(host, box);
  }
  const HostArray expected = with_box(host, box, texels, box_at(origin), in_bytes(region));
  RAW(clEnqueueReadImage)(queue(), image, CL_TRUE, origin, region, row_pitch, slice_pitch, host);
  expect_equal(host, expected);
}

GPUASSAY_CASE_WITH(ImageCase, driver, image_fill,
                   image_grid("A fill converts its colour as write_image does, and stores it in the given region "
                              "(clEnqueueFillImage).")) {
  const bool is_integer = text("format").find("int") != std::string::npos;
  const Dtype& type = !is_integer ? float32 : format.channel[0] == 'u' ? uint32 : int32;
  RAW(clEnqueueFillImage)(queue(), image, HostArray::of(type, format.colour), origin, region);
  expect_region(repeated(texel.bytes(), texels.bytes().size()), whole);
}

GPUASSAY_CASE_WITH(ImageCase, driver, image_copy,
                   image_grid("A copy moves the region at its origin, which is dense in a buffer (clEnqueueCopyImage, "
                              "clEnqueueCopyBufferToImage, clEnqueueCopyImageToBuffer).",
                              {{"with", {"image", "from_buffer", "to_buffer"}}})) {
  const HostArray other = draw(texels.size());
  Box dense = Box::dense(in_bytes(region));
  dense.origin = in_bytes({2, 0, 0});
  if (text("with") == "image") {
    const Triple start{1, origin[1] / 2, 0};
    RAW(clEnqueueCopyImage)(queue(), make_image(other), image, start, origin, region);
    expect_region(other, box_at(start));
  } else if (text("with") == "from_buffer") {
    RAW(clEnqueueCopyBufferToImage)(queue(), buffer(other), image, dense.offset(), origin, region);
    expect_region(other, dense);
  } else {
    const auto target = buffer(other);
    RAW(clEnqueueCopyImageToBuffer)(queue(), image, target, origin, region, dense.offset());
    expect_contents(target, with_box(other, dense, texels, box_at(origin), in_bytes(region)));
  }
}

// Wrong pitches, or a driver's own copy of the region, can damage the heap under later cases.
GPUASSAY_CASE_WITH(ImageCase, driver, image_map,
                   image_grid("A mapped region holds the image's texels at the pitches that the call gives, and what "
                              "is written there is in the image once it is unmapped (clEnqueueMapImage).",
                              {{"map", {"read_write"}}})
                       .in_own_process()) {
  Box box;
  auto* const mapped = static_cast<std::byte*>(RAW(clEnqueueMapImage)
                                                   .pointer(queue(), image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, origin,
                                                            region, &box.row_pitch, &box.slice_pitch));
  if (text("kind") == "1d_array") box.row_pitch = box.slice_pitch;
  const HostArray written = draw(texels.size());
  HostArray seen = texels;
  copy_box(seen.bytes().data(), box_at(origin), mapped, box, in_bytes(region));
  copy_box(mapped, box, written.bytes().data(), whole, in_bytes(region));
  RAW(clEnqueueUnmapMemObject)(queue(), image, mapped);
  expect_region(written, whole);
  expect_equal(seen, texels);
}

GPUASSAY_CASE_WITH(ImageCase, driver, image_queries,
                   on_opencl(raw::extras,
                             "An image gives its format and extents, with 0 for those that it lacks (clGetImageInfo).")
                       .quick({rows_of("kind", kinds), {"format", {"rgba_uint16"}}})) {
  const auto number_of = [&](cl_image_info question) { return RAW(clGetImageInfo).ask<std::size_t>(image, question); };
  const bool is_array = text("kind").ends_with("array");
  ANSWER_IS(RAW(clGetImageInfo).ask<cl_ulong>(image, CL_IMAGE_FORMAT), std::bit_cast<cl_ulong>(format.format));
  ANSWER_IS(RAW(clGetMemObjectInfo).ask<cl_mem_object_type>(image, CL_MEM_TYPE), kind.type);
  ANSWER_IS(number_of(CL_IMAGE_ELEMENT_SIZE), texel.bytes().size());
  ANSWER_IS(number_of(CL_IMAGE_WIDTH), kind.extent[0]);
  ANSWER_IS(number_of(CL_IMAGE_HEIGHT), text("kind")[0] == '1' ? 0 : kind.extent[1]);
  ANSWER_IS(number_of(CL_IMAGE_DEPTH), text("kind") == "3d" ? kind.extent[2] : 0);
  ANSWER_IS(number_of(CL_IMAGE_ARRAY_SIZE), is_array ? describe().image_array_size : 0);
}

GPUASSAY_CASE_WITH(ImageCase, driver, image_from_host,
                   on_opencl(raw::extras,
                             "An image that is made from the host's memory starts with its texels (clCreateImage, "
                             "clCreateImageWithProperties).")
                       .quick({{"call", {"copy", "use", "properties"}},
                               {"kind", {"1d", "1d_array", "2d", "2d_array", "3d"}},
                               {"format", {"rgba_uint16"}}})) {
  HostArray lent = texels;
  const cl_image_desc description = describe();
  const cl_mem_flags flags = text("call") == "use" ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
  if (text("call") == "properties") require_version("3.0");
  image = text("call") == "properties"
              ? RAW(clCreateImageWithProperties).make(context(), nullptr, flags, &format.format, &description, lent)
              : RAW(clCreateImage).make(context(), flags, &format.format, &description, lent);
  expect_texels(texels);
  image.reset();
}

OPENCL_CASE(sampler_queries, on_opencl(raw::extras,
                                       "A sampler has the properties that it was given, and the defaults for the rest "
                                       "(clCreateSamplerWithProperties, clGetSamplerInfo).")) {
  require_version("2.0");
  require(info().max_texture_2d > 0, "images");
  const std::array<cl_sampler_properties, 3> properties{CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_REPEAT, 0};
  const auto sampler = RAW(clCreateSamplerWithProperties).make(context(), properties);
  ANSWER_IS(RAW(clGetSamplerInfo).ask<cl_addressing_mode>(sampler, CL_SAMPLER_ADDRESSING_MODE), CL_ADDRESS_REPEAT);
  ANSWER_IS(RAW(clGetSamplerInfo).ask<cl_filter_mode>(sampler, CL_SAMPLER_FILTER_MODE), CL_FILTER_NEAREST);
  ANSWER_IS(RAW(clGetSamplerInfo).ask<cl_bool>(sampler, CL_SAMPLER_NORMALIZED_COORDS), CL_TRUE);
}

}  // namespace gpuassay::cases
