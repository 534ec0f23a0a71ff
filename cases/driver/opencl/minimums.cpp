// What the specification requires of every device. Other cases are unsupported where a device says that it lacks
// something, so these fail if it may not lack that.

#include <fmt/format.h>

#include "driver/opencl/api_case.hpp"
#include "raw/opencl_formats.hpp"

namespace gpuassay::cases {
namespace {

/// Whether a device has said that it has something optional, of which more is then required.
using Claim = bool (*)(const ApiCase&);

bool has_images(const ApiCase& it) {
  return it.ask<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) != CL_FALSE;
}

bool has_3d_images(const ApiCase& it) {
  return has_images(it) && (!it.info().embedded_profile || it.info().max_texture_3d > 0);
}

bool has_doubles(const ApiCase& it) {
  return it.info().float64;
}

bool is_version_2(const ApiCase& it) {
  return it.has_version("2.0") && !it.has_version("3.0");
}

bool has_compiler(const ApiCase& it) {
  return it.ask<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) != CL_FALSE;
}

template <class Value>
cl_ulong ask(const ApiCase& it, cl_device_info question) {
  return it.ask<Value>(question);
}

struct Minimum {
  const char* name;
  cl_device_info question;
  cl_ulong (*ask)(const ApiCase&, cl_device_info);
  bool is_bits;
  cl_ulong full;  ///< The least that any version since 1.2 asks of the full profile.
  cl_ulong embedded;
  Claim applies = nullptr;
};

constexpr cl_device_fp_config ieee = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
constexpr cl_device_fp_config of_doubles = ieee | CL_FP_DENORM | CL_FP_FMA;

// clang-format off
#define AT_LEAST(question, Value, ...) {#question, question, ask<Value>, false, __VA_ARGS__}
#define HAS_BITS(question, ...) {#question, question, ask<cl_bitfield>, true, __VA_ARGS__}
const std::map<std::string, std::vector<Minimum>> minimums{
    {"linker", {AT_LEAST(CL_DEVICE_LINKER_AVAILABLE, cl_bool, CL_TRUE, CL_TRUE, has_compiler)}},
    {"local_memory", {AT_LEAST(CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong, 32 * KiB, KiB)}},
    {"constant_memory", {AT_LEAST(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, cl_ulong, 64 * KiB, KiB),
                         AT_LEAST(CL_DEVICE_MAX_CONSTANT_ARGS, cl_uint, 8, 4)}},
    {"arguments", {AT_LEAST(CL_DEVICE_MAX_PARAMETER_SIZE, std::size_t, 1024, 256)}},
    {"launches", {HAS_BITS(CL_DEVICE_EXECUTION_CAPABILITIES, CL_EXEC_KERNEL, CL_EXEC_KERNEL),
                  AT_LEAST(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, cl_uint, 3, 3)}},
    {"profiling", {HAS_BITS(CL_DEVICE_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROFILING_ENABLE)}},
    {"floats", {HAS_BITS(CL_DEVICE_SINGLE_FP_CONFIG, ieee, 0),
                HAS_BITS(CL_DEVICE_DOUBLE_FP_CONFIG, of_doubles, of_doubles, has_doubles)}},
    {"shared_memory", {HAS_BITS(CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER, is_version_2)}},
    {"images", {AT_LEAST(CL_DEVICE_IMAGE2D_MAX_WIDTH, std::size_t, 8192, 2048, has_images),
                AT_LEAST(CL_DEVICE_IMAGE2D_MAX_HEIGHT, std::size_t, 8192, 2048, has_images),
                AT_LEAST(CL_DEVICE_IMAGE3D_MAX_WIDTH, std::size_t, 2048, 0, has_images),
                AT_LEAST(CL_DEVICE_IMAGE3D_MAX_HEIGHT, std::size_t, 2048, 0, has_images),
                AT_LEAST(CL_DEVICE_IMAGE3D_MAX_DEPTH, std::size_t, 2048, 0, has_images),
                AT_LEAST(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, std::size_t, 65536, 2048, has_images),
                AT_LEAST(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, std::size_t, 2048, 256, has_images),
                AT_LEAST(CL_DEVICE_MAX_READ_IMAGE_ARGS, cl_uint, 128, 8, has_images),
                AT_LEAST(CL_DEVICE_MAX_WRITE_IMAGE_ARGS, cl_uint, 8, 1, has_images),
                AT_LEAST(CL_DEVICE_MAX_SAMPLERS, cl_uint, 16, 8, has_images)}}};

const std::map<std::string, cl_mem_object_type> image_types{
    {"1d", CL_MEM_OBJECT_IMAGE1D}, {"1d_buffer", CL_MEM_OBJECT_IMAGE1D_BUFFER}, {"1d_array", CL_MEM_OBJECT_IMAGE1D_ARRAY},
    {"2d", CL_MEM_OBJECT_IMAGE2D}, {"2d_array", CL_MEM_OBJECT_IMAGE2D_ARRAY}, {"3d", CL_MEM_OBJECT_IMAGE3D}};
// clang-format on

const std::map<std::string, cl_mem_flags> accesses{{"CL_MEM_READ_ONLY", CL_MEM_READ_ONLY},
                                                   {"CL_MEM_WRITE_ONLY", CL_MEM_WRITE_ONLY},
                                                   {"CL_MEM_READ_WRITE", CL_MEM_READ_WRITE}};

}  // namespace

OPENCL_CASE(required_compiler, on_opencl(raw::transfers,
                                         "Only a device of the embedded profile may lack a compiler (clGetDeviceInfo, "
                                         "CL_DEVICE_COMPILER_AVAILABLE).")
                                   .explains({"*"})) {
  require(!info().embedded_profile, "the full profile");
  if (!has_compiler(*this)) throw std::runtime_error("it is of the full profile, and says that it has no compiler");
}

OPENCL_CASE(required_limits,
            on_opencl(raw::extras,
                      "A device has at least the limits and capabilities that its profile mandates (clGetDeviceInfo; "
                      "OpenCL API, OpenCL Embedded Profile).")
                .quick({rows_of("of", minimums)})) {
  const bool is_embedded = info().embedded_profile;
  bool has_asked = false;
  for (const Minimum& row : minimums.at(text("of"))) {
    if (row.applies != nullptr && !row.applies(*this)) continue;
    has_asked = true;
    const cl_ulong least = is_embedded ? row.embedded : row.full;
    const cl_ulong answer = row.ask(*this, row.question);
    if (row.is_bits ? (answer & least) == least : answer >= least) continue;
    const std::string shortfall = row.is_bits ? fmt::format("{:#x}, without the bits {:#x}", answer, least & ~answer)
                                              : fmt::format("{}, under the {}", answer, least);
    throw std::runtime_error(
        fmt::format("{} is {} that the {} profile mandates", row.name, shortfall, is_embedded ? "embedded" : "full"));
  }
  require(has_asked, "the feature or version that has these limits");
}

OPENCL_CASE(required_formats,
            on_opencl(raw::buffers,
                      "A device with images lists the formats that its version and profile mandate "
                      "(clGetSupportedImageFormats; OpenCL API, Minimum List of Supported Image Formats).")
                .quick({rows_of("kind", image_types)})) {
  require(text("kind") == "3d" ? has_3d_images(*this) : has_images(*this), "such images");
  const cl_mem_object_type type = image_types.at(text("kind"));
  for (const auto& [access_name, access] : accesses) {
    const raw::Formats listed = raw::listed_formats(context(), type, access);
    std::vector<std::string> missing;
    for (const auto& [name, format] : raw::required_formats(id(), type, access)) {
      if (!raw::contains(listed, format)) missing.push_back(name);
    }
    if (missing.empty()) continue;
    throw std::runtime_error(fmt::format("it lists {} formats for {}, and not the required {}", listed.size(),
                                         access_name, fmt::join(missing, ", ")));
  }
}

}  // namespace gpuassay::cases
