// What OpenCL's compilers and queries must get right.

#include <algorithm>
#include <bit>
#include <sstream>

#include "kernel_checks/check.hpp"
#include "raw/opencl.hpp"
#include "vocabulary.hpp"

namespace gpuassay::cases {

using raw::Argument;
using raw::Object;
using raw::OpenClCase;

constexpr const char* struct_rule =
    "Assigning, passing or returning a struct copies the value of each member (C99, 6.5.16.1).";

GPUASSAY_CASE_WITH(
    OpenClCase, driver, argument_info,
    raw::grid(raw::programs,
              "A program built with -cl-kernel-arg-info gives its parameters' names and types (clGetKernelArgInfo).")
        .only_on("opencl")
        .explains({"kernel/*", "program/*"})) {
  const auto add_to = opencl().kernel(driver().build(embedded("basic.cl")), "add_to");
  const auto ask = [&](cl_uint index, cl_kernel_arg_info question) {
    return RAW(clGetKernelArgInfo).ask_text(add_to, index, question);
  };
  EXPECT_EQ(ask(0, CL_KERNEL_ARG_NAME), "items");
  EXPECT_EQ(ask(0, CL_KERNEL_ARG_TYPE_NAME), "int*");
  EXPECT_EQ(ask(1, CL_KERNEL_ARG_TYPE_NAME), "int");
}

GPUASSAY_CASE_WITH(OpenClCase, driver, inlined_restrict,
                   raw::grid(raw::programs,
                             "Any function's pointer parameters may be restrict (OpenCL C, Type Qualifiers).")
                       .only_on("opencl")) {
  const Object to = buffer(HostArray::of(int32, {1, 2}));
  driver().launch(driver().build(embedded("compiler_traps.cl")), "call_restricted", {1}, {1},
                  {Argument::handle(to), Argument::handle(buffer(HostArray::of(int32, {10})))});
  expect_contents(to, HostArray::of(int32, {11, 12}));
}

GPUASSAY_CASE_WITH(
    OpenClCase, driver, vector_through_union,
    raw::grid(
        raw::programs,
        "A union's bytes may be read through another of its members (OpenCL C, Reinterpreting Types Using Unions).")
        .only_on("opencl")
        .explains({"scan/*", "reduce/*"})) {
  const HostArray host = inputs().bytes(16);
  const Object bytes = buffer(host);
  driver().launch(driver().build(embedded("compiler_traps.cl")), "sum_bytes", {1}, {1},
                  {Argument::handle(bytes), Argument::value(0)});
  expect_contents(bytes, reference::sums(host));
}

GPUASSAY_CASE_WITH(OpenClCase, driver, struct_led_by_byte,
                   raw::grid(raw::programs, struct_rule)
                       .only_on("opencl")
                       .explains({"scan/struct_led_by_byte/*", "scan/segmented/*/uint8/*"})) {
  const Object runs = buffer(HostArray::of(uint8, {1, 0, 10, 1, 100, 0}));
  driver().launch(driver().build(embedded("compiler_traps.cl")), "join_runs", {1}, {1}, {Argument::handle(runs)});
  expect_contents(runs, HostArray::of(uint8, {110, 1, 10, 1, 100, 0}));
}

GPUASSAY_CASE_WITH(OpenClCase, driver, padded_struct,
                   raw::grid(raw::programs, struct_rule).only_on("opencl").explains({"scan/padded_struct/*"})) {
  const Object entries = buffer(HostArray::of(int32, {1, 0, 60, 0, 2, 0, 30, 0}));
  const Object out = poisoned(8);
  driver().launch(driver().build(embedded("compiler_traps.cl")), "keep_larger", {1}, {1},
                  {Argument::handle(entries), Argument::handle(out)});
  expect_contents(out, HostArray::of(int32, {1, 60}));
}

GPUASSAY_CASE_WITH(OpenClCase, driver, nested_array_by_value,
                   raw::grid(raw::programs,
                             "A kernel's struct parameter has the value that the host gave for it (clSetKernelArg).")
                       .only_on("opencl")) {
  const Object out = poisoned(4);
  driver().launch(driver().build(embedded("compiler_traps.cl")), "take_table", {1}, {1},
                  {Argument::handle(out), Argument::value(std::array{1, 2, 3, 4, 5, 6})});
  expect_contents(out, HostArray::of(int32, {6}));
}

GPUASSAY_CASE_WITH(
    OpenClCase, driver, struct_at_byte_address,
    raw::grid(raw::programs,
              "A pointer to bytes may be converted to a pointer to the struct that lies there (C99, 6.3.2.3).")
        .full({})
        .only_on("opencl")) {
  const Object pairs = buffer(HostArray::of(int32, {1, 2, 3, 4}));
  driver().launch(driver().build(embedded("struct_at_byte.cl")), "keep_larger", {1}, {1},
                  {Argument::handle(pairs), Argument::handle(pairs), Argument::value(std::int64_t{8})});
  expect_contents(pairs, HostArray::of(int32, {3, 4, 3, 4}));
}

GPUASSAY_CASE_WITH(
    OpenClCase, driver, tree_of_maxima,
    raw::grid(raw::programs,
              "A vector's lanes may be read, compared and joined in any way (OpenCL C, Vector Components).")
        .only_on("opencl")
        .explains({"scan/maximum/*"})) {
  const HostArray items = inputs().values(int32, {256});
  const Object out = poisoned(4);
  driver().launch(driver().build(embedded("tree_of_maxima.cl")), "greatest", {1}, {1},
                  {Argument::handle(buffer(items)), Argument::handle(out)});
  expect_contents(out, HostArray::of(int32, {static_cast<long double>(std::ranges::max(items.as<std::int32_t>()))}));
}

// Some drivers finish their kernels only when they are asked for the binary.
GPUASSAY_CASE_WITH(OpenClCase, driver, only_built,
                   raw::on_opencl(raw::extras,
                                  "A valid program is built, and has its kernels and a binary (clBuildProgram).")
                       .quick({{"program", {"bare_kernels", "attributes", "constant_data", "images"}}})) {
  require_compiler();
  require(text("program") != "images" || info().max_texture_3d > 0, "images");
  const std::string source = kernel_checks::section(embedded("only_built.cl"), text("program"));
  const raw::Handle<cl_program> built = driver().compile(source, "");
  std::istringstream names(RAW(clGetProgramInfo).ask_text(built, CL_PROGRAM_KERNEL_NAMES));
  std::size_t unmade = 0;
  for (std::size_t place = source.find("__kernel"); place != std::string::npos;
       place = source.find("__kernel", place + 1)) {
    ++unmade;
  }
  for (std::string name; std::getline(names, name, ';'); --unmade) {
    opencl().kernel(built, name);
  }
  EXPECT_EQ(unmade, 0) << "its kernels are " << names.str();
  driver().save(built);
}

GPUASSAY_CASE_WITH(OpenClCase, driver, device_has_one_type, raw::wish(raw::programs).only_on("opencl")) {
  const auto type = ask<cl_device_type>(CL_DEVICE_TYPE);
  EXPECT_EQ(std::popcount(type & ~cl_device_type{CL_DEVICE_TYPE_DEFAULT}), 1) << "CL_DEVICE_TYPE is " << type;
}

}  // namespace gpuassay::cases
