// OpenCL's queries, which must agree with each other and with what the device really does.

#include <set>
#include <sstream>

#include "driver/opencl/api_case.hpp"

namespace gpuassay::cases {
namespace {

std::set<std::string> split(const std::string& text, char separator) {
  std::set<std::string> words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, separator);) {
    if (!word.empty()) words.insert(word);
  }
  return words;
}

}  // namespace

OPENCL_CASE(
    platform_queries,
    on_opencl(raw::extras,
              "A device's platform is listed, lists the device under its type, and has no function of a made-up "
              "name (clGetPlatformIDs, clGetDeviceIDs, clGetExtensionFunctionAddressForPlatform).")) {
  auto* const platform = ask<cl_platform_id>(CL_DEVICE_PLATFORM);
  std::vector<cl_platform_id> platforms(64);
  std::vector<cl_device_id> devices(256);
  RAW(clGetPlatformIDs)(platforms.size(), platforms);
  RAW(clGetDeviceIDs)(platform, ask<cl_device_type>(CL_DEVICE_TYPE), devices.size(), devices);
  ANSWER_IS(std::ranges::count(platforms, platform), 1);
  ANSWER_IS(std::ranges::count(devices, id()), 1);
  ANSWER_IS(RAW(clGetExtensionFunctionAddressForPlatform).status(platform, "clNoSuchFunctionEXT"), nullptr);
}

OPENCL_CASE(version_queries,
            on_opencl(raw::extras,
                      "A device gives the same version and extensions as numbers and as text (clGetDeviceInfo).")) {
  require_version("3.0");
  const auto version = ask<cl_version>(CL_DEVICE_NUMERIC_VERSION);
  const std::string named =
      "OpenCL " + std::to_string(CL_VERSION_MAJOR(version)) + "." + std::to_string(CL_VERSION_MINOR(version));
  ANSWER_IS(RAW(clGetDeviceInfo).ask_text(id(), CL_DEVICE_VERSION).substr(0, named.size()), named);
  std::set<std::string> listed;
  for (const cl_name_version& one :
       RAW(clGetDeviceInfo).ask_list<cl_name_version>(id(), CL_DEVICE_EXTENSIONS_WITH_VERSION)) {
    listed.insert(one.name);
  }
  std::vector<std::string> in_only_one;
  std::ranges::set_symmetric_difference(listed, split(RAW(clGetDeviceInfo).ask_text(id(), CL_DEVICE_EXTENSIONS), ' '),
                                        std::back_inserter(in_only_one));
  ANSWER_IS(in_only_one, std::vector<std::string>());
}

OPENCL_CASE(compiler_agrees_with_device,
            on_opencl(raw::programs,
                      "The predefined macros and the size of a pointer are what the device says of itself (OpenCL C, "
                      "Preprocessor Directives and Macros).")) {
  const std::string source = R"(
    kernel void put(global int* out) {
      *out = 8 * sizeof(size_t);
    #ifdef __IMAGE_SUPPORT__
      *out += 100;
    #endif
    #ifdef __ENDIAN_LITTLE__
      *out += 1000;
    #endif
    })";
  expect_puts(driver().compile(source, ""),
              static_cast<int>(ask<cl_uint>(CL_DEVICE_ADDRESS_BITS) + 100 * ask<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) +
                               1000 * ask<cl_bool>(CL_DEVICE_ENDIAN_LITTLE)));
}

OPENCL_CASE(context_queries,
            on_opencl(raw::extras,
                      "A context and a queue say how they were made (clCreateContextFromType, clGetContextInfo, "
                      "clCreateCommandQueueWithProperties, clGetCommandQueueInfo).")) {
  const std::vector<cl_context_properties> properties{
      CL_CONTEXT_PLATFORM, std::bit_cast<cl_context_properties>(ask<cl_platform_id>(CL_DEVICE_PLATFORM)), 0};
  // A context of every device of a type would also take the other cards, which may be someone else's.
  cl_uint devices = 0;
  RAW(clGetDeviceIDs)(ask<cl_platform_id>(CL_DEVICE_PLATFORM), CL_DEVICE_TYPE_ALL, 0, nullptr, &devices);
  auto* const own_id = id();
  // This call goes first, since it says so if a card has no room. The other says only that no device is available.
  auto own = RAW(clCreateContext).make(properties, 1, &own_id);
  if (devices == 1) {
    own.reset();
    own = RAW(clCreateContextFromType).make(properties, CL_DEVICE_TYPE_ALL);
  }
  ANSWER_IS(RAW(clGetContextInfo).ask_list<cl_context_properties>(own, CL_CONTEXT_PROPERTIES), properties);
  ANSWER_IS(RAW(clGetContextInfo).ask_list<cl_device_id>(own, CL_CONTEXT_DEVICES), std::vector{id()});
  const std::array<cl_queue_properties, 3> profiling{CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
  const auto made = has_version("2.0") ? RAW(clCreateCommandQueueWithProperties).make(own, id(), profiling)
                                       : RAW(clCreateCommandQueue).make(own, id(), profiling[1]);
  ANSWER_IS(RAW(clGetCommandQueueInfo).ask<cl_context>(made, CL_QUEUE_CONTEXT), own.get());
  ANSWER_IS(RAW(clGetCommandQueueInfo).ask<cl_device_id>(made, CL_QUEUE_DEVICE), id());
  ANSWER_IS(RAW(clGetCommandQueueInfo).ask<cl_command_queue_properties>(made, CL_QUEUE_PROPERTIES), profiling[1]);
}

OPENCL_CASE(program_queries,
            on_opencl(raw::programs,
                      "A program names its kernels, and each gives its name and its number of arguments "
                      "(clGetProgramInfo, clCreateKernelsInProgram, clGetKernelInfo).")) {
  const std::map<std::string, cl_uint> expected{{"copy", 2}, {"group_size", 1}, {"in_pairs", 1},
                                                {"mark", 1}, {"step_up", 2},    {"through_local", 2}};
  const auto built = program();
  ANSWER_IS(RAW(clGetProgramInfo).ask<std::size_t>(built, CL_PROGRAM_NUM_KERNELS), expected.size());
  std::vector<cl_kernel> kernels(expected.size());
  RAW(clCreateKernelsInProgram)(built, kernels.size(), kernels);
  std::map<std::string, cl_uint> found;
  std::set<std::string> names;
  for (cl_kernel made : kernels) {
    const auto one = raw::own(made);
    const std::string name = *names.insert(RAW(clGetKernelInfo).ask_text(one, CL_KERNEL_FUNCTION_NAME)).first;
    found[name] = RAW(clGetKernelInfo).ask<cl_uint>(one, CL_KERNEL_NUM_ARGS);
    ANSWER_IS(RAW(clGetKernelInfo).ask<cl_program>(one, CL_KERNEL_PROGRAM), built.get());
  }
  ANSWER_IS(found, expected);
  ANSWER_IS(split(RAW(clGetProgramInfo).ask_text(built, CL_PROGRAM_KERNEL_NAMES), ';'), names);
}

OPENCL_CASE(built_in_kernels,
            on_opencl(raw::programs,
                      "A kernel that a device lists as built in can be made (clCreateProgramWithBuiltInKernels).")) {
  const auto names = split(RAW(clGetDeviceInfo).ask_text(id(), CL_DEVICE_BUILT_IN_KERNELS), ';');
  require(!names.empty(), "built-in kernels");
  auto* const own_id = id();
  const auto made = RAW(clCreateProgramWithBuiltInKernels).make(context(), 1, &own_id, *names.rbegin());
  // Only programs from source, binaries and IL have to be built, but a driver may ask for it.
  RAW(clBuildProgram).status(made);
  ANSWER_IS(RAW(clGetKernelInfo).ask_text(opencl().kernel(made, *names.rbegin()), CL_KERNEL_FUNCTION_NAME),
            *names.rbegin());
}

OPENCL_CASE(kernel_local_memory,
            on_opencl(raw::programs,
                      "CL_KERNEL_LOCAL_MEM_SIZE includes a kernel's own local variables, and its local arguments once "
                      "they are set (clGetKernelWorkGroupInfo).")
                .quick({{"argument", {0, 4096}}})) {
  require(info().local_memory_bytes >= 8 * KiB, "8 KiB of local memory");
  const auto user = kernel("through_local");
  if (number("argument") > 0) RAW(clSetKernelArg)(user, 1, number("argument"));
  ANSWER_AT_LEAST(RAW(clGetKernelWorkGroupInfo).ask<cl_ulong>(user, id(), CL_KERNEL_LOCAL_MEM_SIZE),
                  256 + number("argument"));
}

OPENCL_CASE(kernel_group_size,
            on_opencl(raw::programs,
                      "A kernel runs in work-groups of the largest size that it gives, or of the size that it "
                      "requires (clGetKernelWorkGroupInfo).")
                .quick({{"size", {"largest", "required"}}})) {
  const bool is_required = text("size") == "required";
  const auto sized = kernel(is_required ? "in_pairs" : "group_size");
  using Extents = std::array<std::size_t, 3>;
  const auto query = RAW(clGetKernelWorkGroupInfo);
  ANSWER_IS(query.ask<Extents>(sized, id(), CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
            (is_required ? Extents{2, 1, 1} : Extents{}));
  const auto largest = query.ask<std::size_t>(sized, id(), CL_KERNEL_WORK_GROUP_SIZE);
  ANSWER_AT_MOST(largest, ask<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE));
  const std::size_t group = is_required ? 2 : std::min(largest, info().max_group_extent[0]);
  const std::size_t total = 2 * group;
  const auto sizes = poisoned(4 * total);
  raw::set_arguments(sized, {Argument::handle(sizes)});
  RAW(clEnqueueNDRangeKernel)(queue(), sized, 1, nullptr, &total, &group);
  expect_contents(sizes, tabulate(int32, static_cast<std::int64_t>(total), [&](auto) { return group; }));
}

OPENCL_CASE(
    kernel_sub_groups,
    on_opencl(raw::programs,
              "The host is told the size and number of sub-groups that the kernel sees (clGetKernelSubGroupInfo).")) {
  require_version("2.1");
  const raw::Compiler compiler = driver().compiler();
  require(compiler.features.contains("__opencl_c_subgroups"), "sub-groups");
  std::string source =
      "kernel void f(global int* out) { if (get_local_id(0) == 0) out[0] = get_max_sub_group_size(), out[1] = "
      "get_num_sub_groups(); }";
  if (compiler.features.contains("cl_khr_subgroups"))
    source.insert(0, "#pragma OPENCL EXTENSION cl_khr_subgroups : enable\n");
  const auto counting = opencl().kernel(driver().compile(source, compiler.newest_language), "f");
  const std::size_t group = std::min(count, info().max_group_size);
  const auto told = [&](cl_kernel_sub_group_info question) {
    return static_cast<long double>(
        RAW(clGetKernelSubGroupInfo).ask<std::size_t>(counting, id(), question, sizeof(group), &group));
  };
  const auto out = poisoned(8);
  raw::set_arguments(counting, {Argument::handle(out)});
  RAW(clEnqueueNDRangeKernel)(queue(), counting, 1, nullptr, &group, &group);
  expect_contents(out, HostArray::of(int32, {told(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE),
                                             told(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE)}));
}

OPENCL_CASE(argument_qualifiers,
            on_opencl(raw::programs,
                      "A parameter gives its address space, and an image its access (clGetKernelArgInfo).")) {
  require(info().max_texture_2d > 0, "images");
  const std::string source =
      "kernel void f(global const int* a, constant int* b, local int* c, int d, read_only image2d_t e, write_only "
      "image2d_t g) {}";
  const auto qualified = opencl().kernel(driver().compile(source, "-cl-kernel-arg-info"), "f");
  const auto of = [&](cl_uint index, cl_kernel_arg_info question) {
    return RAW(clGetKernelArgInfo).ask<cl_uint>(qualified, index, question);
  };
  const std::array<cl_uint, 4> spaces{CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_CONSTANT,
                                      CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_ADDRESS_PRIVATE};
  for (cl_uint index = 0; index < spaces.size(); ++index) {
    ANSWER_IS(of(index, CL_KERNEL_ARG_ADDRESS_QUALIFIER), spaces.at(index));
    ANSWER_IS(of(index, CL_KERNEL_ARG_ACCESS_QUALIFIER), CL_KERNEL_ARG_ACCESS_NONE);
  }
  ANSWER_IS(of(4, CL_KERNEL_ARG_ACCESS_QUALIFIER), CL_KERNEL_ARG_ACCESS_READ_ONLY);
  ANSWER_IS(of(5, CL_KERNEL_ARG_ACCESS_QUALIFIER), CL_KERNEL_ARG_ACCESS_WRITE_ONLY);
  ANSWER_IS(RAW(clGetKernelArgInfo).ask<cl_kernel_arg_type_qualifier>(qualified, 0, CL_KERNEL_ARG_TYPE_QUALIFIER),
            CL_KERNEL_ARG_TYPE_CONST);
}

}  // namespace gpuassay::cases
