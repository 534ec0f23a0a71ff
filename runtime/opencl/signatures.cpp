#include "signatures.hpp"

#include <fmt/core.h>

#include <sstream>

namespace gpuassay::opencl {
namespace {

constexpr auto probed_types = std::to_array<std::string_view>(
    {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "float2", "float3", "float4", "int2",
     "int3", "int4", "uint2", "uint3", "uint4", "double"});

template <class Value>
Value ask(cl_kernel kernel, cl_uint index, cl_kernel_arg_info question) {
  return query_value<Value>("clGetKernelArgInfo", clGetKernelArgInfo, kernel, index, question);
}

std::string ask_text(cl_kernel kernel, cl_uint index, cl_kernel_arg_info question) {
  return query_text("clGetKernelArgInfo", clGetKernelArgInfo, kernel, index, question);
}

void describe_image(cl_kernel kernel, cl_uint index, Parameter& parameter) {
  parameter.passing = Passing::texture;
  parameter.texture_dimensions = parameter.type[std::string_view("image").size()] - '0';
  parameter.read_only = ask<cl_uint>(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER) == CL_KERNEL_ARG_ACCESS_READ_ONLY;
}

void describe_pointer(cl_kernel kernel, cl_uint index, Parameter& parameter) {
  const auto space = ask<cl_uint>(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  const auto qualifiers = ask<cl_kernel_arg_type_qualifier>(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER);
  const bool is_const = (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0;
  std::string prefix = is_const ? "global const" : "global";
  parameter.passing = Passing::global;
  if (space == CL_KERNEL_ARG_ADDRESS_CONSTANT || space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
    const bool local = space == CL_KERNEL_ARG_ADDRESS_LOCAL;
    parameter.passing = local ? Passing::local : Passing::constant;
    prefix = local ? "local" : "constant";
  }
  parameter.read_only = is_const || parameter.passing == Passing::constant;
  parameter.type.erase(parameter.type.find_last_not_of("* ") + 1);
  parameter.declaration = fmt::format("{} {} *{}", prefix, parameter.type, parameter.name);
}

void set_size(Parameter& parameter) {
  if (const auto number = parse_number_type(parameter.type)) {
    parameter.size = number->lane.size() * (number->lanes == 3 ? 4 : number->lanes);
  }
}

Parameter read_parameter(cl_kernel kernel, cl_uint index) {
  Parameter parameter{.name = ask_text(kernel, index, CL_KERNEL_ARG_NAME),
                      .type = ask_text(kernel, index, CL_KERNEL_ARG_TYPE_NAME)};
  parameter.declaration = parameter.type + " " + parameter.name;
  if (parameter.type.starts_with("image") && parameter.type.ends_with("_t")) {
    describe_image(kernel, index, parameter);
  } else if (ask<cl_uint>(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER) != CL_KERNEL_ARG_ADDRESS_PRIVATE &&
             parameter.type != "sampler_t") {
    describe_pointer(kernel, index, parameter);
  }
  set_size(parameter);
  return parameter;
}

Signature read_signature(cl_program program, const std::string& name) {
  const auto kernel = create<KernelHandle>("clCreateKernel", clCreateKernel, program, name.c_str());
  const auto count = query_value<cl_uint>("clGetKernelInfo", clGetKernelInfo, kernel.get(), CL_KERNEL_NUM_ARGS);
  Signature signature{name, name};
  for (cl_uint index = 0; index < count; ++index) {
    Parameter parameter = read_parameter(kernel.get(), index);
    Parameter* before = signature.parameters.empty() ? nullptr : &signature.parameters.back();
    if (parameter.type == "sampler_t" && before != nullptr && before->passing == Passing::texture &&
        !before->has_sampler) {
      before->has_sampler = true;
    } else {
      signature.parameters.push_back(std::move(parameter));
    }
  }
  return signature;
}

// OpenCL gives only the name of a typedef or struct. A kernel's required group size can be any constant, and
// can be asked for without running it, so that is where a probe puts the type's size and what it stands for.
std::string write_probe(const Session& session, const std::string& type, std::size_t number) {
  std::string match = "1";
  for (std::size_t index = 0; index < probed_types.size(); ++index) {
    if (probed_types[index] == "double" && !session.info().float64) continue;
    match += fmt::format(" + {} * __builtin_types_compatible_p({}, {})", index + 1, type, probed_types[index]);
  }
  return fmt::format(
      "\n__kernel __attribute__((reqd_work_group_size(sizeof({}), {}, 1))) void ga_probe_{}(int a) {{}}\n", type, match,
      number);
}

void resolve_types(const Session& session, std::vector<Signature>& signatures, const Rebuild& rebuild) {
  std::vector<Parameter*> unknown;
  std::string probes;
  for (Signature& signature : signatures) {
    for (Parameter& parameter : signature.parameters) {
      const bool opaque =
          parameter.passing == Passing::texture || parameter.type == "void" || parameter.type == "sampler_t";
      if (parameter.size != 0 || opaque) continue;
      probes += write_probe(session, parameter.type, unknown.size());
      unknown.push_back(&parameter);
    }
  }
  const ProgramHandle program = unknown.empty() ? nullptr : rebuild(probes);
  for (std::size_t number = 0; program && number < unknown.size(); ++number) {
    const auto probe = create<KernelHandle>("clCreateKernel", clCreateKernel, program.get(),
                                            fmt::format("ga_probe_{}", number).c_str());
    const auto answer = query_value<backend::Extent>("clGetKernelWorkGroupInfo", clGetKernelWorkGroupInfo, probe.get(),
                                                     session.device(), CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
    unknown[number]->size = answer[0];
    if (answer[1] - 2 < probed_types.size()) unknown[number]->type = probed_types[answer[1] - 2];
  }
}

}  // namespace

std::vector<Signature> read_signatures(const Session& session, cl_program program, const Rebuild& rebuild) {
  std::vector<Signature> signatures;
  if (query_value<std::size_t>("clGetProgramInfo", clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS) == 0) return {};
  std::istringstream names(query_text("clGetProgramInfo", clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES));
  for (std::string name; std::getline(names, name, ';');) {
    signatures.push_back(read_signature(program, name));
  }
  resolve_types(session, signatures, rebuild);
  return signatures;
}

}  // namespace gpuassay::opencl
