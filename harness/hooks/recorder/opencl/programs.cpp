#include "hooks/recorder/opencl/programs.hpp"

#include <fmt/core.h>

#include <cstring>

#include "launch/file.hpp"
#include "launch/includes.hpp"
#include "launch/options.hpp"

namespace gpuassay::recorder {
namespace {

namespace fs = std::filesystem;
using launch::Language;
using Headers = std::map<std::string, std::string>;

struct ProgramState {
  std::shared_ptr<const launch::Program> given;
  std::shared_ptr<const Code> built = {};
};

using Programs = std::unordered_map<cl_program, ProgramState>;
using Samplers = std::unordered_map<const void*, launch::Sampler>;

ProgramState state_of(cl_program program) {
  const std::lock_guard lock(mutex());
  return the<Programs>()[program];
}

cl_program remember(cl_program program, ProgramState state) {
  const std::lock_guard lock(mutex());
  if (program != nullptr) the<Programs>()[program] = std::move(state);
  return program;
}

std::shared_ptr<const Code> note_code(launch::Program program, cl_device_id device) {
  Code code{.program = std::move(program), .device = name_of(device)};
  code.key = key_of(code.program.text, key_of(code.program.options + code.device.name + code.device.driver_version));
  if (board().is_first(code.key)) board().add(code);
  activity().code = code.key;
  return std::make_shared<const Code>(std::move(code));
}

// Its headers are read now, since they may be gone by the end of the run.
launch::Program standing_alone(launch::Program program, const char* options, const Headers& headers) {
  program.options = options != nullptr ? options : "";
  if (!program.is_source()) return program;
  std::error_code error;
  std::vector<fs::path> folders;
  std::string kept;
  const std::vector<std::string> words = launch::split_options(program.options);
  for (std::size_t place = 0; place < words.size(); ++place) {
    const std::string& word = words[place];
    if (!word.starts_with("-I")) {
      kept += (kept.empty() ? "" : " ") + (word.find(' ') == std::string::npos ? word : '"' + word + '"');
      continue;
    }
    std::string folder = word == "-I" && place + 1 < words.size() ? words[++place] : word.substr(2);
    std::erase(folder, '"');
    folders.push_back(fs::absolute(folder, error));
  }
  if (!folders.empty()) program.options = kept;
  const std::size_t named = folders.size();
  folders.push_back(fs::current_path(error));
  try {
    program.text = launch::with_includes(program.text, folders, launch::largest_file, headers);
  } catch (const std::length_error&) {  // NOLINT(bugprone-empty-catch): the compiler is left to find them.
  }
  for (std::size_t place = 0; place < named && program.text.find("#include") != std::string::npos; ++place) {
    program.options += " -I " + folders[place].string();
  }
  return program;
}

cl_device_id choose_device(cl_program program, const cl_device_id* devices) {
  if (devices != nullptr) return devices[0];
  return watch::first_device(ask<cl_context>(below.clGetProgramInfo, program, CL_PROGRAM_CONTEXT));
}

void explain_build(cl_program program, cl_device_id device, const Code& code) {
  explain({.kind = Failure::Kind::build,
           .device = code.device,
           .code = code.key,
           .log = program ? ask_text(below.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG) : ""});
}

template <class Call>
cl_int build(cl_program program, const cl_device_id* devices, const char* options, const Headers& headers, Call call) {
  ProgramState state = state_of(program);
  if (!state.given) return call();
  cl_device_id device = choose_device(program, devices);
  state.built = note_code(standing_alone(*state.given, options, headers), device);
  remember(program, state);
  const cl_int status = call();
  if (status != CL_SUCCESS) explain_build(program, device, *state.built);
  return status;
}

cl_program create_from_source(cl_context context, cl_uint count, const char** texts, const size_t* sizes,
                              cl_int* error) {
  cl_program made = next.clCreateProgramWithSource(context, count, texts, sizes, error);
  launch::Program program;
  for (cl_uint place = 0; place < count && made != nullptr; ++place) {
    const bool is_sized = sizes != nullptr && sizes[place] > 0;
    program.text.append(texts[place], is_sized ? strnlen(texts[place], sizes[place]) : std::strlen(texts[place]));
  }
  return remember(made, {std::make_shared<const launch::Program>(std::move(program))});
}

cl_program create_from_binary(cl_context context, cl_uint count, const cl_device_id* devices, const size_t* sizes,
                              const unsigned char** binaries, cl_int* statuses, cl_int* error) {
  ProgramState state;
  if (count > 0 && devices != nullptr && sizes != nullptr && binaries != nullptr && binaries[0] != nullptr) {
    state.given = std::make_shared<const launch::Program>(
        launch::Program{Language::opencl_binary, {reinterpret_cast<const char*>(binaries[0]), sizes[0]}});
    state.built = note_code(*state.given, devices[0]);
    explain_build(nullptr, nullptr, *state.built);
  }
  return remember(next.clCreateProgramWithBinary(context, count, devices, sizes, binaries, statuses, error), state);
}

cl_int compile(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
               cl_uint header_count, const cl_program* programs, const char** names,
               void(CL_CALLBACK* notify)(cl_program, void*), void* data) {
  Headers headers;
  for (cl_uint place = 0; place < header_count && programs != nullptr && names != nullptr; ++place) {
    if (const auto header = state_of(programs[place]).given) headers.emplace(names[place], header->text);
  }
  return build(program, count > 0 ? devices : nullptr, options, headers, [&] {
    return next.clCompileProgram(program, count, devices, options, header_count, programs, names, notify, data);
  });
}

cl_program link(cl_context context, cl_uint count, const cl_device_id* devices, const char* options, cl_uint unit_count,
                const cl_program* units, void(CL_CALLBACK* notify)(cl_program, void*), void* data, cl_int* error) {
  launch::Program whole;
  bool is_known = units != nullptr && context != nullptr;
  for (cl_uint place = 0; place < unit_count && is_known; ++place) {
    const std::shared_ptr<const Code> unit = state_of(units[place]).built;
    is_known = unit && unit->program.is_source();
    if (!is_known) break;
    whole.text += unit->program.text + "\n";
    if (whole.options.find(unit->program.options) == std::string::npos) whole.options += " " + unit->program.options;
  }
  cl_device_id device = count > 0 && devices != nullptr ? devices[0] : watch::first_device(context);
  const ProgramState state{nullptr, is_known ? note_code(std::move(whole), device) : nullptr};
  cl_program made = next.clLinkProgram(context, count, devices, options, unit_count, units, notify, data, error);
  if (*error != CL_SUCCESS && state.built) explain_build(made, device, *state.built);
  return remember(made, state);
}

// A program that saves a binary and loads it again is then judged by its source.
cl_int describe_program(cl_program program, cl_program_info question, size_t room, void* answer, size_t* size) {
  const cl_int status = next.clGetProgramInfo(program, question, room, answer, size);
  if (status != CL_SUCCESS || question != CL_PROGRAM_BINARIES || answer == nullptr) return status;
  const std::shared_ptr<const Code> code = state_of(program).built;
  std::vector<std::size_t> sizes(std::min<std::size_t>(
      room / sizeof(void*), ask<cl_uint>(below.clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES)));
  below.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizes.size() * sizeof(size_t), sizes.data(), nullptr);
  for (std::size_t place = 0; place < sizes.size() && code && !code->program.is_binary(); ++place) {
    const char* const binary = static_cast<char**>(answer)[place];
    const Key key = binary != nullptr ? key_of({binary, sizes[place]}) : 0;
    if (key != 0 && board().is_first(key)) board().add(Origin{key, code->key});
  }
  return status;
}

void add_kernel(cl_program program, cl_kernel kernel) {
  const std::shared_ptr<const Code> code = state_of(program).built;
  const std::string name = ask_text(below.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
  KernelState state{code ? key_of(name, code->key) : 0};
  state.slots.resize(ask<cl_uint>(below.clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS));
  if (code && board().is_first(key_of("kernel", state.key))) board().add(Kernel{state.key, code->key, name});
  const std::lock_guard lock(mutex());
  recorder::state_of(kernel) = std::move(state);
}

cl_kernel create_kernel(cl_program program, const char* name, cl_int* error) {
  cl_kernel kernel = next.clCreateKernel(program, name, error);
  if (kernel != nullptr) {
    add_kernel(program, kernel);
  } else if (*error == CL_INVALID_KERNEL_NAME && name != nullptr) {
    explain({.mistake = fmt::format("the program has no kernel `{}`; its kernels are `{}`", name,
                                    ask_text(below.clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES)),
             .remedy = "correct the name, and see that the function is declared __kernel"});
  }
  return kernel;
}

cl_int create_kernels(cl_program program, cl_uint room, cl_kernel* kernels, cl_uint* count) {
  cl_uint made = 0;
  const cl_int status = next.clCreateKernelsInProgram(program, room, kernels, &made);
  if (status != CL_SUCCESS) return status;
  if (count != nullptr) *count = made;
  for (cl_kernel kernel : std::span(kernels, kernels != nullptr ? std::min(made, room) : 0)) {
    add_kernel(program, kernel);
  }
  return status;
}

// A kernel that is given no address mode may not read outside its image, so any will do.
cl_sampler add_sampler(cl_sampler made) {
  using enum launch::Sampler::Address;
  if (made == nullptr) return made;
  const auto mode = ask<cl_addressing_mode>(below.clGetSamplerInfo, made, CL_SAMPLER_ADDRESSING_MODE);
  const std::map<cl_addressing_mode, launch::Sampler::Address> modes{
      {CL_ADDRESS_CLAMP, border}, {CL_ADDRESS_REPEAT, wrap}, {CL_ADDRESS_MIRRORED_REPEAT, mirror}};
  const launch::Sampler sampler{
      modes.contains(mode) ? modes.at(mode) : clamp,
      ask<cl_filter_mode>(below.clGetSamplerInfo, made, CL_SAMPLER_FILTER_MODE) == CL_FILTER_LINEAR,
      ask<cl_bool>(below.clGetSamplerInfo, made, CL_SAMPLER_NORMALIZED_COORDS) != CL_FALSE};
  const std::lock_guard lock(mutex());
  the<Samplers>()[made] = sampler;
  return made;
}

// The driver may not know the parameter's type, so an argument is told by its bytes.
KernelState::Slot read_argument(size_t bytes, const void* value) {
  constexpr std::size_t largest_value = 64 * KiB;
  using Kind = Argument::Kind;
  if (value == nullptr) return {{Kind::local, bytes}};
  cl_mem handle = nullptr;
  if (bytes == sizeof(void*)) std::memcpy(static_cast<void*>(&handle), value, bytes);
  if (const auto view = find_view(handle)) return {{view->is_image ? Kind::image : Kind::buffer, bytes}, view};
  if (const auto sampler = the<Samplers>().find(handle); sampler != the<Samplers>().end())
    return {{.kind = Kind::sampler, .bytes = bytes, .sampler = sampler->second}};
  return {{Kind::value, bytes, {static_cast<const char*>(value), std::min(bytes, largest_value)}}};
}

template <class Call>
cl_int set_argument(cl_kernel kernel, cl_uint index, KernelState::Slot slot, std::unique_lock<std::mutex> lock,
                    Call call) {
  const Key key = recorder::state_of(kernel).key;
  lock.unlock();
  const Argument& argument = slot.argument;
  activity().kernel = key;
  const bool is_value = argument.kind == Argument::Kind::value;
  const Key kind = key_from(key, index, argument.kind, is_value ? argument.bytes : 0, is_small_integer(argument.value));
  if (key != 0 && board().is_first(kind)) board().add(Setting{key, index, argument});
  const cl_int status = call();
  if (status != CL_SUCCESS) {
    explain({.kind = Failure::Kind::argument, .kernel = key, .index = index, .argument = argument});
    return status;
  }
  lock.lock();
  std::vector<KernelState::Slot>& slots = recorder::state_of(kernel).slots;
  if (index < slots.size()) slots[index] = std::move(slot);
  return status;
}

void count_reference(cl_kernel kernel, int change) {
  const std::lock_guard lock(mutex());
  if (kernel != nullptr) recorder::state_of(kernel).references += change;
}

void follow_arguments(Table& table) {
  table.clSetKernelArg = [](cl_kernel kernel, cl_uint index, size_t bytes, const void* value) {
    std::unique_lock lock(mutex());
    KernelState::Slot slot = read_argument(bytes, value);
    return set_argument(kernel, index, std::move(slot), std::move(lock),
                        [&] { return next.clSetKernelArg(kernel, index, bytes, value); });
  };
  table.clSetKernelArgSVMPointer = [](cl_kernel kernel, cl_uint index, const void* address) {
    KernelState::Slot slot{{Argument::Kind::buffer, sizeof(void*)}, {}, address};
    if (address == nullptr) slot.argument = {Argument::Kind::value, sizeof(void*), launch::Bytes(sizeof(void*), '\0')};
    return set_argument(kernel, index, std::move(slot), std::unique_lock(mutex()),
                        [&] { return next.clSetKernelArgSVMPointer(kernel, index, address); });
  };
  table.clCreateSampler = [](auto... arguments) { return add_sampler(next.clCreateSampler(arguments...)); };
  table.clCreateSamplerWithProperties = [](auto... arguments) {
    return add_sampler(next.clCreateSamplerWithProperties(arguments...));
  };
}

}  // namespace

KernelState& state_of(cl_kernel kernel) {
  return the<std::unordered_map<cl_kernel, KernelState>>()[kernel];
}

void follow_programs(Table& table) {
  table.clCreateProgramWithSource = create_from_source;
  table.clCreateProgramWithBinary = create_from_binary;
  table.clCreateProgramWithIL = [](cl_context context, const void* code, size_t bytes, cl_int* error) {
    cl_program made = next.clCreateProgramWithIL(context, code, bytes, error);
    const launch::Program program{Language::spirv, {static_cast<const char*>(code), made != nullptr ? bytes : 0}};
    return remember(made, {std::make_shared<const launch::Program>(program)});
  };
  table.clCreateProgramWithBuiltInKernels = [](auto... arguments) {
    return remember(next.clCreateProgramWithBuiltInKernels(arguments...), {});
  };
  table.clBuildProgram = [](cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                            auto... rest) {
    return build(program, count > 0 ? devices : nullptr, options, {},
                 [&] { return next.clBuildProgram(program, count, devices, options, rest...); });
  };
  table.clCompileProgram = compile;
  table.clLinkProgram = link;
  table.clGetProgramInfo = describe_program;
  table.clCreateKernel = create_kernel;
  table.clCreateKernelsInProgram = create_kernels;
  table.clCloneKernel = [](cl_kernel kernel, cl_int* error) {
    cl_kernel clone = next.clCloneKernel(kernel, error);
    const std::lock_guard lock(mutex());
    if (clone != nullptr) state_of(clone) = {state_of(kernel).key, state_of(kernel).slots};
    return clone;
  };
  table.clRetainKernel = [](cl_kernel kernel) {
    count_reference(kernel, 1);
    return next.clRetainKernel(kernel);
  };
  table.clReleaseKernel = [](cl_kernel kernel) {
    count_reference(kernel, -1);
    return next.clReleaseKernel(kernel);
  };
  follow_arguments(table);
}

}  // namespace gpuassay::recorder
