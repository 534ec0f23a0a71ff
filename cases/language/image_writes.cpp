// Writes to OpenCL's images and CUDA's surfaces.

#include <fmt/core.h>

#include <algorithm>

#include "kernel_checks/formula.hpp"

namespace gpuassay::kernel_checks {
namespace {

// What the kernel has in hand. CUDA stores it as it is, and OpenCL converts it.
const Type& given_type(const WrittenImage& image, const Target& target) {
  const Type& channel = *image.channel;
  if (target.is_cuda()) return channel;
  return channel.is_float() || image.is_normalized ? float32 : int32.as_integer(channel.is_signed);
}

// Each value is one that the channel can hold, or is beyond its range and saturates.
Workload make_workload(const WrittenImage& image, const Type& given, Inputs& inputs) {
  const Type& channel = *image.channel;
  Workload workload{.in = {}, .global = image.extent, .local = {1, 1, 1}};
  std::vector<Word> out;
  for (std::size_t index = 0; index < image.values(); ++index) {
    const Integer drawn = (index % 8 == 0 && !given.is_float() ? given : channel).integer(inputs.word());
    const Real most = channel.highest();
    Real value =
        std::clamp(drawn, channel.lowest() + (image.is_normalized && channel.is_signed ? 1 : 0), channel.highest());
    if (channel.is_float()) value = channel.rounded(inputs.between(-60000, 60000) / 7.0L);
    if (image.is_normalized && index % 8 == 0) value = most;
    workload.in.push_back(image.is_normalized  ? given.word(index % 8 == 0 ? 1.5 : value / most)
                          : channel.is_float() ? given.word(value)
                                               : static_cast<Word>(drawn));
    out.push_back(channel.word(value));
  }
  workload.expect(channel, out);
  workload.subject = [&given](Workload::Words in, std::size_t index) {
    return fmt::format("writing {} to channel {} of texel {}", given.text(in[index]), index % 4, index / 4);
  };
  return workload;
}

Check make_image_check(const WrittenImage& image, const Target& target) {
  const Type& given = given_type(image, target);
  const bool is_3d = image.extent[2] > 1;
  std::string values;
  for (int channel = 0; channel < 4; ++channel) {
    values += fmt::format("{}*(__global const $t*)(in + {})", channel > 0 ? ", " : "", channel);
  }
  const std::string body = target.is_cuda() ? fmt::format("surf{}Dwrite(make_{}4({}), image, x * 4 * sizeof($t), y{});",
                                                          is_3d ? 3 : 2, given.opencl, values, is_3d ? ", z" : "")
                                            : fmt::format("write_image{}(image, {}, ($t4)({}));",
                                                          given.is_float()  ? "f"
                                                          : given.is_signed ? "i"
                                                                            : "ui",
                                                          is_3d ? "(int4)(x, y, z, 0)" : "(int2)(x, y)", values);
  return {.frame =
              "const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);\n"
              "in += 4 * (x + get_global_size(0) * (y + get_global_size(1) * z));\n$BODY",
          .body = instantiate(body, target, given),
          .features = {"images", is_3d && !target.is_cuda() ? "cl_khr_3d_image_writes" : ""},
          .image = image,
          .workload = [image, &given](Inputs& inputs) { return make_workload(image, given, inputs); }};
}

void add_format(const std::string& format, const Type& channel, bool is_normalized) {
  for (const std::int64_t depth : {1, 2}) {
    const WrittenImage image{&channel, is_normalized, {5, 3, depth}};
    const auto checks = [image](const Target& target) { return std::vector{make_image_check(image, target)}; };
    const Parameters::Values parameters{{"dimensions", depth > 1 ? "3d" : "2d"}, {"format", format}};
    const char* suffix = channel.is_float() || is_normalized ? "f" : channel.is_signed ? "i" : "ui";
    add({fmt::format("language/image/write_image{}", suffix), parameters,
         "A write converts its value to the image's format, with saturation, and stores it in just that texel (OpenCL "
         "C, Image Write Functions and Conversion Rules).",
         checks, "opencl"});
    if (is_normalized || channel == float16) continue;
    add({fmt::format("language/image/surf{}Dwrite", depth > 1 ? 3 : 2),
         {parameters[1]},
         "A write stores its bytes at just that place of a surface (CUDA's guide, Surface Functions).",
         checks,
         "cuda"});
  }
}

const bool added = [] {
  for (const Type* type : {&int8, &uint8, &int16, &uint16, &int32, &uint32, &float16, &float32}) {
    add_format(std::string(type->name), *type, false);
    if (!type->is_float() && type->bits < 32)
      add_format(fmt::format("{}norm{}", type->is_signed ? 's' : 'u', type->bits), *type, true);
  }
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
