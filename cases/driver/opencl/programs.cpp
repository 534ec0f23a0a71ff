// The ways in which OpenCL makes programs and kernels.

#include <random>

#include "driver/opencl/api_case.hpp"
#include "gpuassay/scratch.hpp"
#include "support/text.hpp"

namespace gpuassay::cases {
namespace {

using namespace std::chrono_literals;

const std::string putting = "kernel void put(global int* out) { *out = VALUE; }\n";
const std::string putting_7 = "#define VALUE 7\n" + putting;
const std::string calling = "int seven(void);\n#define VALUE seven()\n" + putting;
const std::string called = "int seven(void) { return 7; }\n";

// Each makes VALUE 7. DIR stands for a folder, whose value.h defines that.
const std::map<std::string, std::string> options{
    {"define", "-D VALUE=7"},
    {"define_bare", "-D ONE -D VALUE=(ONE+6)"},
    {"extra_spaces", "  -D  VALUE=7   -w  "},
    {"include", "-I DIR"},
    {"include_quoted", "-I \"DIR\""},
    {"include_with_space", "-I \"DIR/with space\""},
    {"include_in_order", "-I DIR/none -I DIR -I DIR/later"},
    {"math", "-D VALUE=7 -cl-mad-enable -cl-no-signed-zeros -cl-finite-math-only"},
    {"opt_disable", "-D VALUE=7 -cl-opt-disable"},
    {"strict_1_2", "-D VALUE=7 -cl-std=CL1.2 -Werror"},
    {"strict_3_0", "-D VALUE=7 -cl-std=CL3.0 -Werror"}};

// The specification wants a space after -D and -I, but people leave it out as they do for C.
const std::map<std::string, std::string> joined_options{
    {"define", "-DVALUE=7"}, {"include", "-IDIR"}, {"include_quoted", "-I\"DIR\""}};

// SPIR-V for `kernel void put(global uint* out)`, which stores the specialisation constant 5, by default 7.
// clang-format off
constexpr auto putting_il = std::to_array<std::uint32_t>({
    0x07230203, 0x00010000, 0, 9, 0,  // The header, with ids below 9.
    0x00020011, 4, 0x00020011, 6,     // OpCapability Addresses, Kernel
    0x0003000E, 2, 2,                 // OpMemoryModel Physical64 OpenCL
    0x0004000F, 6, 1, 0x00747570,     // OpEntryPoint Kernel %1 "put"
    0x00040047, 2, 1, 5,              // OpDecorate %2 SpecId 5
    0x00040015, 3, 32, 0,             // %3 = OpTypeInt 32 0
    0x00020013, 4,                    // %4 = OpTypeVoid
    0x00040020, 5, 5, 3,              // %5 = OpTypePointer CrossWorkgroup %3
    0x00040021, 6, 4, 5,              // %6 = OpTypeFunction %4 %5
    0x00040032, 3, 2, 7,              // %2 = OpSpecConstant %3 7
    0x00050036, 4, 1, 0, 6,           // %1 = OpFunction %4 None %6
    0x00030037, 5, 7,                 // %7 = OpFunctionParameter %5
    0x000200F8, 8,                    // %8 = OpLabel
    0x0003003E, 7, 2,                 // OpStore %7 %2
    0x000100FD, 0x00010038});         // OpReturn, OpFunctionEnd
// clang-format on

class LinkCase : public ApiCase {
 public:
  explicit LinkCase(worker::Trial& trial) : ApiCase(trial) {
    require(ask<cl_bool>(CL_DEVICE_LINKER_AVAILABLE) != 0, "a linker");
  }

  Handle<cl_program> compiled(const std::string& source) const {
    auto made = opencl().program(source);
    RunningCall::note_build(source);
    RAW(clCompileProgram)(made);
    return made;
  }
  Handle<cl_program> linked(const std::vector<cl_program>& parts, const char* flags = nullptr) const {
    return RAW(clLinkProgram).make(context(), 0, nullptr, flags, parts.size(), parts);
  }
  cl_program_binary_type type_of(cl_program made) const {
    return RAW(clGetProgramBuildInfo).ask<cl_program_binary_type>(made, id(), CL_PROGRAM_BINARY_TYPE);
  }
};

void expect_options_work(const ApiCase& it, const std::string& flags) {
  const ScratchFolder folder;
  folder.write(flags.ends_with("space\"") ? "with space/value.h" : "value.h", "#define VALUE 7\n");
  folder.write("later/value.h", "#define VALUE 8\n");
  const std::string source = "#ifndef VALUE\n#include \"value.h\"\n#endif\n" + putting;
  it.expect_puts(it.driver().compile(source, support::replaced(flags, "DIR", folder.path().string())), 7);
}

bool lingers = false;

// This runs after the destructors of the driver's static objects. A long exit, such as Python's, then leaves the
// driver's threads the time to trip over them.
[[gnu::destructor]] void linger() {
  if (lingers) std::this_thread::sleep_for(300ms);
}

}  // namespace

// NVIDIA's driver keeps -w and -Werror for the rest of the process.
OPENCL_CASE(build_options, on_opencl(raw::programs,
                                     "A build takes the options that the specification lists, and a folder may be in "
                                     "double quotes (OpenCL API, Compiler Options).")
                               .quick({rows_of("options", options)})
                               .in_own_process()) {
  if (text("options") == "strict_3_0") require(driver().compiler().newest_language == "-cl-std=CL3.0", "OpenCL C 3.0");
  if (text("options").ends_with("quoted") || text("options").ends_with("space")) require_version("2.2");
  expect_options_work(*this, options.at(text("options")));
}

OPENCL_CASE(joined_build_options,
            raw::wish(raw::programs).only_on("opencl").quick({rows_of("options", joined_options)})) {
  expect_options_work(*this, joined_options.at(text("options")));
}

OPENCL_CASE(source_in_pieces,
            on_opencl(raw::programs,
                      "A program's source is its strings joined, each as long as its length says, or up to its zero "
                      "byte if that is 0 (clCreateProgramWithSource, clGetProgramInfo).")) {
  std::array<const char*, 3> pieces{"#define VALUE 123456", "7\n", putting.c_str()};
  const std::array<std::size_t, 3> lengths{15, 0, putting.size()};
  const auto made = RAW(clCreateProgramWithSource).make(context(), 3, pieces, lengths);
  RAW(clBuildProgram)(made);
  expect_puts(made, 17);
  ANSWER_IS(RAW(clGetProgramInfo).ask_text(made, CL_PROGRAM_SOURCE), "#define VALUE 17\n" + putting);
}

OPENCL_CASE(build_callback, on_opencl(raw::programs,
                                      "A build's callback is called when it has succeeded or failed, and the program "
                                      "then says which, and with what options (clBuildProgram, clGetProgramBuildInfo).")
                                .quick({{"source", {"sound", "broken"}}})) {
  static std::atomic<int> called;
  called = 0;
  const bool is_sound = text("source") == "sound";
  const auto made = opencl().program(is_sound ? putting : "#error on purpose\n");
  const auto query = RAW(clGetProgramBuildInfo);
  ANSWER_IS(query.ask<cl_build_status>(made, id(), CL_PROGRAM_BUILD_STATUS), CL_BUILD_NONE);
  const cl_int status = RAW(clBuildProgram).status(made, 0, nullptr, "-D VALUE=7", [](cl_program, void*) { ++called; });
  if (is_sound) raw::check(status, "clBuildProgram");
  if (awaited(called) == 0) throw std::runtime_error("the callback was not called");
  ANSWER_IS(query.ask<cl_build_status>(made, id(), CL_PROGRAM_BUILD_STATUS),
            is_sound ? CL_BUILD_SUCCESS : CL_BUILD_ERROR);
  ANSWER_IS(query.ask_text(made, id(), CL_PROGRAM_BUILD_OPTIONS), "-D VALUE=7");
  if (is_sound) expect_puts(made, 7);
}

OPENCL_CASE(rebuild, on_opencl(raw::programs,
                               "A program may be built again with other options, also after the compiler has been "
                               "unloaded (clBuildProgram, clUnloadPlatformCompiler).")
                         .in_own_process()) {
  const Handle<cl_program> built = driver().compile(putting, "-D VALUE=7");
  RAW(clUnloadPlatformCompiler)(ask<cl_platform_id>(CL_DEVICE_PLATFORM));
  opencl().build(built, putting, "-D VALUE=8");
  expect_puts(built, 8);
}

GPUASSAY_CASE_WITH(LinkCase, driver, link,
                   on_opencl(raw::programs,
                             "Compiled programs link into a library or an executable, and say which they are "
                             "(clCompileProgram, clLinkProgram, clGetProgramBuildInfo).")
                       .quick({{"through", {"objects", "library"}}})) {
  Handle<cl_program> part = compiled(called);
  ANSWER_IS(type_of(part), CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
  if (text("through") == "library") {
    part = linked({part}, "-create-library");
    ANSWER_IS(type_of(part), CL_PROGRAM_BINARY_TYPE_LIBRARY);
  }
  const auto whole = linked({compiled(calling), part});
  ANSWER_IS(type_of(whole), CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
  expect_puts(whole, 7);
}

GPUASSAY_CASE_WITH(LinkCase, driver, link_with_headers,
                   on_opencl(raw::programs,
                             "A source may include other programs under the names that it is given (clCompileProgram).")
                       .quick({{"name", {"plain", "in_folder"}}})) {
  const char* name = text("name") == "plain" ? "value.h" : "own/value.h";
  const auto made = opencl().program(std::string("#include \"") + name + "\"\n" + putting);
  RAW(clCompileProgram)(made, 0, nullptr, "-D SIX=6", 1, opencl().program("#define VALUE (SIX + 1)\n").list(), &name);
  expect_puts(linked({made}), 7);
}

GPUASSAY_CASE_WITH(LinkCase, driver, failed_link,
                   on_opencl(raw::programs,
                             "A link that begins and fails gives CL_LINK_PROGRAM_FAILURE, and a program that has the "
                             "status and the log (clLinkProgram).")) {
  cl_int status = CL_SUCCESS;
  const auto failed =
      raw::own(RAW(clLinkProgram)
                   .status(context(), 0, nullptr, nullptr, 1, compiled(calling).list(), nullptr, nullptr, &status));
  raw::expect_status(status, CL_LINK_PROGRAM_FAILURE, "clLinkProgram");
  if (!failed) throw std::runtime_error("clLinkProgram gave no program, so its log cannot be read");
  ANSWER_IS(RAW(clGetProgramBuildInfo).ask<cl_build_status>(failed, id(), CL_PROGRAM_BUILD_STATUS), CL_BUILD_ERROR);
}

OPENCL_CASE(intermediate_language,
            on_opencl(raw::programs,
                      "A device that names SPIR-V builds it, with the constants that the host has set "
                      "(clCreateProgramWithIL, clSetProgramSpecializationConstant).")
                .quick({{"constant", {"default", "set"}}})) {
  require_version(text("constant") == "set" ? "2.2" : "2.1");
  const bool takes_it = RAW(clGetDeviceInfo).ask_text(id(), CL_DEVICE_IL_VERSION).find("SPIR-V") != std::string::npos;
  require(takes_it && ask<cl_uint>(CL_DEVICE_ADDRESS_BITS) == 64, "SPIR-V with 64-bit addresses");
  const auto made = RAW(clCreateProgramWithIL).make(context(), putting_il, sizeof(putting_il));
  const int value = text("constant") == "set" ? 1234 : 7;
  if (value != 7) RAW(clSetProgramSpecializationConstant)(made, 5, sizeof(value), &value);
  opencl().build(made, "", "");
  expect_puts(made, value);
}

OPENCL_CASE(cloned_kernel,
            on_opencl(raw::programs,
                      "A clone starts with its kernel's arguments, and then has its own (clCloneKernel).")) {
  require_version("2.1");
  const auto target = buffer(items);
  auto original = kernel("step_up");
  raw::set_arguments(original, {Argument::handle(target), Argument::value(1)});
  const auto clone = RAW(clCloneKernel).make(original);
  run(original, count, {Argument::handle(target), Argument::value(2)});
  original.reset();
  run(clone, count);
  expect_contents(target, stepped({2, 1}));
}

OPENCL_CASE(
    long_kernel_name,
    on_opencl(raw::programs,
              "An identifier may have any length (C99, 6.4.2.1), and a kernel is found by its name (clCreateKernel).")
        .quick({{"letters", {63, 300}}})
        .in_own_process()) {
  const std::string name(number("letters"), 'k');
  const Handle<cl_program> built = driver().compile(support::replaced(putting_7, "put", name), "-cl-kernel-arg-info");
  ANSWER_IS(RAW(clGetProgramInfo).ask_text(built, CL_PROGRAM_KERNEL_NAMES), name);
  ANSWER_IS(RAW(clGetKernelInfo).ask_text(opencl().kernel(built, name), CL_KERNEL_FUNCTION_NAME), name);
  ANSWER_IS(RAW(clGetKernelArgInfo).ask_text(opencl().kernel(built, name), 0, CL_KERNEL_ARG_NAME), "out");
  expect_puts(built, 7, name);
  expect_puts(driver().load(driver().save(built)), 7, name);
}

OPENCL_CASE(exit_while_compiling, raw::wish(raw::programs).only_on("opencl").in_own_process()) {
  // No driver has this kernel in its cache, so one that compiles at the launch is still at it when the process exits.
  const Handle<cl_program> built = driver().compile(putting, "-D VALUE=" + std::to_string(std::random_device()() >> 1));
  static const auto* const kept = new std::tuple(opencl().make_queue(), opencl().kernel(built, "put"), poisoned(4));
  const auto& [own, put, out] = *kept;
  raw::set_arguments(put, {Argument::handle(out)});
  RAW(clEnqueueTask)(own, put);
  RAW(clFlush)(own);
  lingers = true;
}

}  // namespace gpuassay::cases
