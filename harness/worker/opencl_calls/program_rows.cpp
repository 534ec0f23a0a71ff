// Programs: made from source or a binary, built, compiled and linked.

#include <algorithm>

#include "opencl_calls/rows.hpp"

namespace gpuassay::opencl_calls {
namespace {

// A build takes as long as hundreds of other calls.
constexpr std::size_t most_programs = 4;
constexpr std::string_view callback_rule =
    "The callback of a build is called when the build has ended (clBuildProgram, clCompileProgram, clLinkProgram).";

Program& add_program(Model& model, Index context) {
  need(model.target->builds_kernels && model.programs.size() < most_programs && model.contexts[context].references > 0);
  return model.add(model.programs, Kind::program, context);
}

bool has_kernels(const Model& model, const Program& program) {
  return std::ranges::any_of(model.kernels,
                             [&](const Kernel& one) { return one.program == program.index && one.references > 0; });
}

// How the calls that build begin: the program or context, the devices and the options.
Arguments begin_build(Model& model, const Object& subject, const std::string& options) {
  const Device& device = model.devices[model.contexts[subject.context].device];
  Arguments arguments{subject.handle, 0, null, null};
  if (model.choose.flag("device_list", 50, device.references > 0)) {
    arguments[1] = 1;
    arguments[2] = handles("cl_device_id", {device.handle});
  }
  // What a binary makes of other options than its own is left to the driver, and none stand for its own.
  const bool is_binary = subject.kind == Kind::program && model.programs[subject.index].stage == Stage::binary;
  if (!options.empty() || model.choose.flag("empty_options", 30, !is_binary))
    arguments[3] = model.text("options", options);
  return arguments;
}

// Makes a call that builds, whose last arguments are a callback and its data.
void build_by(Model& model, Call call, bool may_notify = true) {
  // Drivers build on the caller's thread even when they are given a callback.
  need(!model.is_in_callback);
  const bool notifies = model.choose.flag("notified", 30, may_notify);
  const Index block = notifies ? model.write_block([] {}) : 0;
  const Arguments last = notifies ? Arguments{Notify{block}} : Arguments{null, null};
  call.arguments.insert(call.arguments.end(), last.begin(), last.end());
  if (call.result) call.arguments.emplace_back(StatusOut());
  model.emit(std::move(call));
  if (notifies) model.emit(Await{block, "the callback of a build"}, callback_rule);
}

Arguments join(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void create_from_source(Model& model) {
  const Context& context = model.pick_context();
  const std::string text(embedded("calls.cl"));
  if (!model.source) model.source = model.text("source", text);
  const Value source(model.source.value_or(Slot{}));
  const bool is_split = model.choose.flag("in_pieces", 40);
  const Word first = is_split ? model.choose.number("first", 1, text.size() - 1) : 0;
  const Program& program = add_program(model, context.index);
  // A length of 0 stands for the text up to its zero byte.
  model.make(program, "clCreateProgramWithSource",
             is_split
                 ? Arguments{context.handle, 2, handles("const char*", {source, source + first}), sizes({first, 0})}
                 : Arguments{context.handle, 1, handles("const char*", {source}), null});
}

// The deletion of a released kernel may be put off, so a program that has had one is not built again.
void build(Model& model) {
  Program& program = model.pick("program", model.programs, "clCreateProgramWithSource", [](const Program& one) {
    return !one.has_had_kernels && (one.has_source || one.stage == Stage::binary);
  });
  if (program.stage != Stage::source && program.stage != Stage::binary) model.choose.words.insert("again");
  constexpr std::array texts{"", "-DBIAS=1", "-cl-kernel-arg-info", "-DBROKEN"};
  const std::size_t chosen =
      program.has_source ? model.choose.one_of("options", {"none", "biased", "argument_info", "broken"}, 50) : 0;
  const std::string options = texts.at(chosen);
  const bool fails = options == "-DBROKEN";
  const Arguments arguments = begin_build(model, program, options);
  // With a callback, a build that fails may return either status.
  build_by(model, {"clBuildProgram", arguments, {}, fails ? NAMED(CL_BUILD_PROGRAM_FAILURE) : NAMED(CL_SUCCESS)},
           !fails);
  program.stage = fails ? Stage::failed : Stage::executable;
  program.has_been_executable |= !fails;
  if (program.has_source) {
    program.options = options;
    program.bias = options == "-DBIAS=1" ? 1 : 0;
  }
  program.words = std::make_shared<const Words>(model.choose.words);
}

void compile(Model& model) {
  need(model.target->links);
  Program& program = model.pick("program", model.programs, "clCreateProgramWithSource",
                                [](const Program& one) { return one.has_source && !one.has_had_kernels; });
  if (program.stage != Stage::source) model.choose.words.insert("again");
  const Context& context = model.contexts[program.context];
  const bool has_header = model.choose.flag("header", 60, context.references > 0 && !model.gate);
  const std::string options = has_header ? "-DWITH_HEADER" : "";
  Arguments arguments = begin_build(model, program, options);
  Object header{.kind = Kind::program};
  if (has_header) {
    header.handle = model.variable("header", "cl_program");
    const Record text = handles("const char*", {model.text("header_text", "#define BIAS 1\n")});
    model.make(header, "clCreateProgramWithSource", {context.handle, 1, text, null});
    arguments = join(
        arguments, {1, handles("cl_program", {header.handle}), handles("const char*", {model.text("name", "bias.h")})});
  } else {
    arguments = join(arguments, {0, null, null});
  }
  build_by(model, {"clCompileProgram", arguments, {}, NAMED(CL_SUCCESS)});
  if (has_header) model.call("clReleaseProgram", {header.handle});
  program.stage = Stage::compiled;
  program.options = options;
  program.bias = has_header ? 1 : 0;
  program.words = std::make_shared<const Words>(model.choose.words);
}

void link(Model& model) {
  const Program& input = model.pick("program", model.programs, "clCompileProgram", [](const Program& one) {
    return one.stage == Stage::compiled || one.stage == Stage::library;
  });
  const bool is_library = model.choose.flag("library", 25, input.stage == Stage::compiled);
  const std::string options = is_library ? "-create-library" : "";
  const Arguments arguments =
      join(begin_build(model, model.contexts[input.context], options), {1, handles("cl_program", {input.handle})});
  Program& program = add_program(model, input.context);
  program.stage = is_library ? Stage::library : Stage::executable;
  program.has_been_executable = !is_library;
  program.has_source = false;
  program.options = options;
  program.bias = input.bias;
  build_by(model, {"clLinkProgram", arguments, program.handle, NAMED(CL_SUCCESS)});
}

void create_from_binary(Model& model) {
  const Program& input = model.pick("program", model.programs, "clBuildProgram",
                                    [](const Program& one) { return one.stage == Stage::executable; });
  const Context& context = model.contexts[input.context];
  const Device& device = model.devices[context.device];
  need(device.references > 0 && !model.is_in_callback);
  const Slot size = model.variable("size", "size_t", sizeof(std::size_t));
  const Slot binary = model.variable("binary", "unsigned char*");
  const Slot status = model.variable("loaded", "cl_int", sizeof(cl_int));
  model.call("clGetProgramInfo", {input.handle, NAMED(CL_PROGRAM_BINARY_SIZES), sizeof(std::size_t), Out{size}, null});
  model.emit(Allocate{binary, size, model.choose.flag("page_end", 30) ? HostKind::page_end : HostKind::heap});
  model.call("clGetProgramInfo", {input.handle, NAMED(CL_PROGRAM_BINARIES), sizeof(void*), Out{binary}, null});
  Program& program = add_program(model, input.context);
  program.stage = Stage::binary;
  program.has_been_executable = true;
  program.has_source = false;
  program.options.reset();
  program.bias = input.bias;
  model.emit(Assign{status, 1});
  model.make(program, "clCreateProgramWithBinary",
             {context.handle, 1, handles("cl_device_id", {device.handle}), Out{size},
              handles("const unsigned char*", {binary}), Out{status}});
  model.expect("the status of a binary", status, Relation::equal, NAMED(CL_SUCCESS));
}

void refuse_build(Model& model) {
  need(!model.is_in_callback);
  const Program& program = model.pick("program", model.programs, {},
                                      [&](const Program& one) { return one.has_source && has_kernels(model, one); });
  model.call("clBuildProgram", {program.handle, 0, null, null, null, null}, NAMED(CL_INVALID_OPERATION));
}

}  // namespace

Rows program_rows() {
  constexpr int liked = 12;
  return {
      {"clCreateProgramWithSource", 2, create_from_source,
       "A program's source is its pieces one after another (clCreateProgramWithSource).", 30},
      {"clBuildProgram", 3, build,
       "A program without kernels can be built at any time, and a build that fails says so (clBuildProgram).", liked},
      {"clCompileProgram", 2, compile, "A compilation finds the headers that it is given (clCompileProgram).", liked},
      {"clLinkProgram", 3, link, "Compiled programs and libraries link to a library or an executable (clLinkProgram).",
       liked},
      {"clCreateProgramWithBinary", 2, create_from_binary,
       "A program's binary makes the same program again (clCreateProgramWithBinary).", liked},
      {"build_with_kernels", 1, refuse_build,
       "A build of a program that has kernels gives CL_INVALID_OPERATION (clBuildProgram)."}};
}

}  // namespace gpuassay::opencl_calls
