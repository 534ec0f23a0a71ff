// Building and loading OpenCL programs.

#include <dirent.h>
#include <fmt/core.h>

#include <map>
#include <utility>

#include "embedded.hpp"
#include "gpuassay/error.hpp"
#include "line_numbers.hpp"
#include "session.hpp"
#include "signatures.hpp"

namespace gpuassay::opencl {
namespace {

// Drivers read build options from these as well.
constexpr std::array option_variables{"POCL_EXTRA_BUILD_FLAGS", "OCLGRIND_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS",
                                      "AMD_OCL_BUILD_OPTIONS_APPEND"};

constexpr std::string_view no_warnings = "#pragma clang diagnostic ignored \"-Weverything\"\n";

class Module final : public backend::Module {
 public:
  Module(std::shared_ptr<Session> session, ProgramHandle program)
      : session_(std::move(session)), program_(std::move(program)) {}

  std::unique_ptr<backend::Kernel> kernel(const Signature& signature) const override {
    for (const Parameter& parameter : signature.parameters) {
      if (parameter.type != "sampler_t") continue;
      throw Unsupported(
          fmt::format("kernel \"{}\": the sampler {} must directly follow its image, whose texture "
                      "supplies it",
                      signature.name, parameter.name));
    }
    auto kernel = std::make_unique<Kernel>();
    kernel->session = session_;
    kernel->parameters = signature.parameters;
    kernel->object = create<KernelHandle>("clCreateKernel", clCreateKernel, program_.get(), signature.symbol.c_str());
    kernel->known_limits = {ask<std::size_t>(*kernel, CL_KERNEL_WORK_GROUP_SIZE),
                            ask<backend::Extent>(*kernel, CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
                            ask<cl_ulong>(*kernel, CL_KERNEL_LOCAL_MEM_SIZE)};
    kernel->known_limits.stated_group_size = kernel->known_limits.max_group_size;
    // NVIDIA gives one low limit for all kernels, yet runs each with the size of work-group that it was built for.
    const auto [x, y, z] = kernel->known_limits.required_group;
    kernel->known_limits.max_group_size = std::max(kernel->known_limits.max_group_size, x * y * z);
    return kernel;
  }

  std::string image() const override {
    const auto size =
        query_value<std::size_t>("clGetProgramInfo", clGetProgramInfo, program_.get(), CL_PROGRAM_BINARY_SIZES);
    std::string image(size, '\0');
    char* place = image.data();
    check(clGetProgramInfo(program_.get(), CL_PROGRAM_BINARIES, sizeof(place), static_cast<void*>(&place), nullptr),
          "clGetProgramInfo");
    return image;
  }

 private:
  template <class Value>
  Value ask(const Kernel& kernel, cl_kernel_work_group_info question) const {
    return query_value<Value>("clGetKernelWorkGroupInfo", clGetKernelWorkGroupInfo, kernel.object.get(),
                              session_->device(), question);
  }

  std::shared_ptr<Session> session_;
  ProgramHandle program_;
};

/// OpenCL takes its options as one string, and drivers do not agree on how to quote a blank in it.
class Options {
 public:
  Options(const DeviceInfo& device, const backend::Source& source) {
    if (!source.is_builtin) text_ += " -cl-kernel-arg-info";
    if (device.exact_division) text_ += " -cl-fp32-correctly-rounded-divide-sqrt";
    for (const std::string& flag : source.options.flags) {
      add_flag(flag);
    }
    for (const std::string& folder : source.options.include_dirs) {
      add_folder(folder);
    }
  }

  const std::string& text() const { return text_; }
  /// Source lines that stand in for options.
  const std::string& definitions() const { return definitions_; }

 private:
  static bool is_plain(const std::string& word) { return word.find_first_of(" \t\"'\\") == std::string::npos; }

  void add_flag(const std::string& flag) {
    const std::size_t equals = flag.find('=');
    if (flag.starts_with("-D") && equals != std::string::npos && !is_plain(flag)) {
      definitions_ += fmt::format("#define {} {}\n", flag.substr(2, equals - 2), flag.substr(equals + 1));
    } else {
      text_ += " " + flag;
    }
  }

  void add_folder(const std::string& folder) {
    if (!is_plain(folder)) open_folders_.emplace_back(opendir(folder.c_str()));
    const bool aliased = !is_plain(folder) && open_folders_.back();
    text_ += " -I " + (aliased ? fmt::format("/proc/self/fd/{}", dirfd(open_folders_.back().get())) : folder);
  }

  struct CloseFolder {
    void operator()(DIR* folder) const { closedir(folder); }
  };

  std::string text_;
  std::string definitions_;
  std::vector<std::unique_ptr<DIR, CloseFolder>> open_folders_;
};

// A short name for each very long word of the source. PoCL and NVIDIA's driver crash on a kernel with such a name.
std::map<std::string, std::string> abbreviate(const std::string& source) {
  constexpr std::size_t longest = 128;
  const auto is_letter = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  std::map<std::string, std::string> short_names;
  for (auto start = source.begin(), end = start; start != source.end();
       start = std::find_if(end, source.end(), is_letter)) {
    end = std::find_if_not(start, source.end(), is_letter);
    if (std::cmp_greater(end - start, longest) && std::isdigit(*start) == 0)
      short_names.emplace(std::string(start, end), fmt::format("ga_long_name_{}", short_names.size()));
  }
  return short_names;
}

std::string log_of(const Session& session, cl_program program, std::string_view text) {
  std::string log =
      query_text("clGetProgramBuildInfo", clGetProgramBuildInfo, program, session.device(), CL_PROGRAM_BUILD_LOG);
  log.erase(log.find_last_not_of(" \n") + 1);
  return session.quirks().ignores_line_marks ? with_named_lines(log, text) : log;
}

// `text` is the source, or empty for a binary.
void build_or_throw(const Session& session, cl_program program, std::string_view text, const std::string& options) {
  cl_device_id device = session.device();
  RunningCall::note_build(text);
  const cl_int status = clBuildProgram(program, 1, &device, options.c_str(), nullptr, nullptr);
  if (status != CL_BUILD_PROGRAM_FAILURE && status != CL_INVALID_BUILD_OPTIONS && status != CL_INVALID_BINARY) {
    check(status, "clBuildProgram");
    return;
  }
  std::string log;
  try {
    log = log_of(session, program, text);
  } catch (const DriverError&) {
    // A driver that refuses a program may refuse its log too, and the first refusal is the cause.
    log.clear();
  }
  RunningCall::note_build(text, log);
  const DeviceInfo& info = session.info();
  const FailedCall failed = failed_call("clBuildProgram", status);
  std::string message = failed.describe();
  if (status == CL_INVALID_BUILD_OPTIONS) message += " for the options" + options;
  if (log.empty()) {
    failed.raise(BuildError(fmt::format("{} and an empty log, on {} ({}, driver {}, compiler {})", message, info.id,
                                        info.architecture, info.driver_version, session.compiler())));
  }
  failed.raise(BuildError(fmt::format("{} on {}:\n{}", message, info.id, log)));
}

ProgramHandle compile(const Session& session, const std::string& text, const std::string& options) {
  const char* characters = text.c_str();
  auto program = create<ProgramHandle>("clCreateProgramWithSource", clCreateProgramWithSource, session.context(), 1,
                                       &characters, nullptr);
  build_or_throw(session, program.get(), text, options);
  return program;
}

}  // namespace

backend::Build Session::build(const backend::Source& source) {
  const Options options(info_, source);
  const bool quiet =
      quirks_.prints_warning_counts && !source.wants_log && options.text().find("-Werror") == std::string::npos;
  const bool by_pragma = quiet && quirks_.keeps_warning_flags;
  const std::string flags = options.text() + (quiet && !by_pragma ? " -w" : "");
  std::string definitions = options.definitions();
  const auto short_names = abbreviate(source.text);
  for (const auto& [name, short_name] : short_names) {
    definitions += fmt::format("#define {} {}\n", name, short_name);
  }
  const std::string text = fmt::format("{}{}{}#line 1 \"program\"\n{}\n", by_pragma ? no_warnings : "",
                                       embedded("prelude.cl"), definitions, source.text);
  ProgramHandle program = compile(*this, text, flags);

  backend::Build result;
  if (!quiet) result.log = log_of(*this, program.get(), text);
  if (!source.is_builtin) {
    result.signatures = read_signatures(*this, program.get(), [&](const std::string& probes) -> ProgramHandle {
      try {
        return compile(*this, text + probes, flags);
      } catch (const BuildError&) {
        return nullptr;
      }
    });
  }
  for (Signature& signature : result.signatures) {
    for (const auto& [name, short_name] : short_names) {
      if (signature.symbol == short_name) signature.name = name;
    }
  }
  RunningCall::note_build(text, result.log.value_or(""));
  result.module = std::make_unique<Module>(shared(), std::move(program));
  return result;
}

std::unique_ptr<backend::Module> Session::load(const std::string& image, const backend::Source& source) {
  const std::size_t size = image.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(image.data());
  cl_int status = CL_SUCCESS;
  ProgramHandle program(clCreateProgramWithBinary(context(), 1, &device_, &size, &bytes, nullptr, &status));
  if (status == CL_INVALID_BINARY || status == CL_INVALID_VALUE) {
    failed_call("clCreateProgramWithBinary", status).raise<BuildError>();
  }
  check(status, "clCreateProgramWithBinary");
  build_or_throw(*this, program.get(), "", Options(info_, source).text());
  return std::make_unique<Module>(shared(), std::move(program));
}

std::string Session::build_inputs() const {
  std::string inputs(embedded("prelude.cl"));
  for (const char* variable : option_variables) {
    if (const char* value = std::getenv(variable)) inputs += fmt::format("{}={}\n", variable, value);
  }
  return inputs;
}

}  // namespace gpuassay::opencl
