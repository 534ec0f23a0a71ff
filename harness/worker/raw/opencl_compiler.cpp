// What an OpenCL device's compiler offers, and tells of a kernel.

#include <algorithm>
#include <iterator>
#include <sstream>

#include "raw/opencl.hpp"
#include "support/patterns.hpp"

namespace gpuassay::raw {
namespace {

// These belong to extensions.
constexpr cl_device_info half_config = 0x1033;
constexpr cl_device_info sub_group_sizes = 0x4108;

// Empty where the device does not know the question.
template <class Item>
std::vector<Item> ask(cl_device_id device, cl_device_info question) {
  std::size_t bytes = 0;
  if (RAW(clGetDeviceInfo).status(device, question, 0, nullptr, &bytes) != CL_SUCCESS) return {};
  return RAW(clGetDeviceInfo).ask_list<Item>(device, question);
}

std::string ask_text(cl_device_id device, cl_device_info question) {
  const std::vector<char> text = ask<char>(device, question);
  return text.empty() ? "" : text.data();
}

Parameter describe_parameter(cl_kernel kernel, cl_uint place) {
  using Kind = Parameter::Kind;
  const auto query = RAW(clGetKernelArgInfo);
  cl_kernel_arg_address_qualifier space = 0;
  if (query.status(kernel, place, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof(space), &space) != CL_SUCCESS) return {};
  const std::string type = query.ask_text(kernel, place, CL_KERNEL_ARG_TYPE_NAME);
  Kind kind = Kind::buffer;
  if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE) kind = Kind::value;
  if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) kind = Kind::local;
  if (type == "sampler_t") kind = Kind::sampler;
  if (support::matches("*image[123]d*_t", type)) kind = Kind::image;
  const auto access = query.ask<cl_kernel_arg_access_qualifier>(kernel, place, CL_KERNEL_ARG_ACCESS_QUALIFIER);
  return {.kind = kind,
          .type = type,
          .name = query.ask_text(kernel, place, CL_KERNEL_ARG_NAME),
          .is_read = access != CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
          .is_written = access != CL_KERNEL_ARG_ACCESS_READ_ONLY};
}

}  // namespace

Object OpenCl::assemble(const std::string& code, const std::string& options) {
  if (ask_text(device_, CL_DEVICE_VERSION) < "OpenCL 2.1" || ask_text(device_, CL_DEVICE_IL_VERSION).empty())
    throw Unsupported(info_.id + " lacks SPIR-V");
  Handle<cl_program> made = RAW(clCreateProgramWithIL).make(context_, code, code.size());
  build(made, "", options);
  return made;
}

std::optional<std::vector<Parameter>> OpenCl::parameters(const Object& program, const std::string& name) {
  const std::string names = RAW(clGetProgramInfo).ask_text(Handle<cl_program>(program), CL_PROGRAM_KERNEL_NAMES);
  if ((";" + names + ";").find(";" + name + ";") == std::string::npos)
    throw std::logic_error("the program has no kernel " + name + (names.empty() ? "" : "; it has " + names));
  const Handle<cl_kernel> asked = kernel(program, name);
  std::vector<Parameter> all(RAW(clGetKernelInfo).ask<cl_uint>(asked, CL_KERNEL_NUM_ARGS));
  for (cl_uint place = 0; place < all.size(); ++place) {
    all[place] = describe_parameter(asked, place);
  }
  return all;
}

Compiler OpenCl::compiler() {
  std::istringstream extensions(ask_text(device_, CL_DEVICE_EXTENSIONS));
  Compiler offered{.features = {std::istream_iterator<std::string>(extensions), {}}, .unoptimised = "-cl-opt-disable"};
  std::set<std::string>& features = offered.features;
  const auto has = [&](cl_device_info config, cl_device_fp_config bits) {
    const auto answer = ask<cl_device_fp_config>(device_, config);
    return !answer.empty() && (answer[0] & bits) == bits;
  };
  constexpr cl_device_fp_config ieee = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
  if (has(CL_DEVICE_SINGLE_FP_CONFIG, ieee)) features.insert(ieee_floats);
  if (has(CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)) features.insert(exact_division);
  if (has(CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_DENORM)) features.insert("float32 denormals");
  if (!has(half_config, ieee)) features.erase("cl_khr_fp16");
  // Halves that are only loaded and stored keep their denormals too, except in the embedded profile.
  if (features.contains("cl_khr_fp16") ? has(half_config, CL_FP_DENORM) : !info_.embedded_profile)
    features.insert("float16 denormals");
  features.insert("float64 denormals");
  if (info_.max_texture_2d > 0) features.insert("images");
  if (features.contains("cl_intel_required_subgroup_size")) {
    for (const std::size_t size : ask<std::size_t>(device_, sub_group_sizes)) {
      features.insert("sub-groups of " + std::to_string(size));
    }
  }
  offered.vector_bytes = sizeof(cl_float) * ask<cl_uint>(device_, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT).at(0);

  const auto is_version_3 = [](const cl_name_version& language) { return language.version >> 22 >= 3; };
  // Oclgrind answers the questions of OpenCL 3.0, though it is of 1.2.
  if (ask_text(device_, CL_DEVICE_VERSION) >= "OpenCL 3" &&
      std::ranges::any_of(ask<cl_name_version>(device_, CL_DEVICE_OPENCL_C_ALL_VERSIONS), is_version_3)) {
    offered.newest_language = "-cl-std=CL3.0";
    for (const cl_name_version& feature : ask<cl_name_version>(device_, CL_DEVICE_OPENCL_C_FEATURES)) {
      features.insert(feature.name);
    }
  } else if (ask_text(device_, CL_DEVICE_OPENCL_C_VERSION).starts_with("OpenCL C 2.")) {
    offered.newest_language = "-cl-std=CL2.0";
    features.insert({"__opencl_c_atomic_scope_device", "__opencl_c_work_group_collective_functions"});
    if (features.contains("cl_khr_subgroups")) features.insert("__opencl_c_subgroups");
  }
  if (!offered.newest_language.empty()) features.insert(opencl_c_2);
  return offered;
}

}  // namespace gpuassay::raw
