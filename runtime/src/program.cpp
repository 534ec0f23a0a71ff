#include "gpuassay/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "context_state.hpp"
#include "gpuassay/error.hpp"
#include "includes.hpp"
#include "program_binary.hpp"

namespace gpuassay {
namespace detail {
namespace {

BuildTarget target_of(const ContextState& context) {
  const DeviceInfo& device = context.device.info();
  return {device.name, device.architecture, device.driver_name + " " + device.driver_version,
          context.session->compiler()};
}

std::string encode_program(const ContextState& context, const ProgramState& program) {
  const std::scoped_lock lock(program.log_mutex);
  return encode(
      {target_of(context), program.source.options.flags, program.log, program.signatures, program.module->image()});
}

std::shared_ptr<ProgramState> load(ContextState& context, ProgramBinary binary, backend::Source source) {
  const BuildTarget target = target_of(context);
  if (binary.target != target) {
    throw BuildError(fmt::format("a binary for {} cannot be loaded on {}; build it again from source",
                                 binary.target.describe(), target.describe()));
  }
  auto program = std::make_shared<ProgramState>();
  try {
    program->module = context.session->load(binary.image, source);
  } catch (const BuildError& error) {
    FailedCall::of(error).raise(
        BuildError(fmt::format("a binary was refused: {}; build it again from source. Both it and the device are {}",
                               error.what(), target.describe())));
  }
  program->source = std::move(source);
  program->signatures = std::move(binary.signatures);
  program->log = std::move(binary.log);
  program->from_cache = true;
  return program;
}

std::shared_ptr<ProgramState> load_cached(ContextState& context, const std::string& key,
                                          const backend::Source& source) {
  std::optional<ProgramBinary> binary = decode(context.cache.find(key).value_or(""));
  if (!binary) return nullptr;
  try {
    return load(context, std::move(*binary), source);
  } catch (const BuildError&) {
    return nullptr;
  }
}

std::string cache_key(const ContextState& context, const backend::Source& source) {
  std::string inputs = target_of(context).describe() + '\0' + context.session->build_inputs() + '\0';
  inputs += source.is_builtin ? "builtin" : "user";
  for (const auto* list : {&source.options.flags, &source.options.include_dirs}) {
    for (const std::string& item : *list) {
      inputs += '\0' + item;
    }
    inputs += '\n';
  }
  return digest(inputs + source.text);
}

// OpenCL takes its flags as one string, and NVRTC one at a time, so "-DA=1 -DB=2" has to become two.
std::vector<std::string> separate(const std::vector<std::string>& flags) {
  std::vector<std::string> single;
  for (std::string_view rest : flags) {
    for (std::size_t at = rest.find(" -"); at != std::string_view::npos; at = rest.find(" -", at + 1)) {
      const bool quoted = std::count(rest.begin(), rest.begin() + at, '"') % 2 != 0;
      const char next = at + 2 < rest.size() ? rest[at + 2] : ' ';
      if (quoted || (next != '-' && std::isalpha(static_cast<unsigned char>(next)) == 0)) continue;
      if (at > 0) single.emplace_back(rest.substr(0, at));
      rest.remove_prefix(at + 1);
      at = 0;
    }
    single.emplace_back(rest);
  }
  return single;
}

void clean_up(backend::Source& source) {
  source.options.flags = separate(source.options.flags);
  // Compilers do not agree on quotes around a folder.
  std::erase_if(source.options.flags, [&](const std::string& flag) {
    const std::size_t start = flag.find('"') + 1;
    const bool is_quoted = flag.starts_with("-I") && start > 0 && flag.find('"', start) == flag.size() - 1;
    if (is_quoted) source.options.include_dirs.push_back(flag.substr(start, flag.size() - 1 - start));
    return is_quoted;
  });
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (source.text.starts_with(byte_order_mark)) source.text.erase(0, byte_order_mark.size());
  if (source.text.find('\0') != std::string::npos) {
    throw ArgumentError("the source has a NUL byte in it; if it was saved as UTF-16, save it as UTF-8");
  }
  for (const std::string& folder : source.options.include_dirs) {
    std::error_code error;
    if (!std::filesystem::is_directory(folder, error)) {
      throw ArgumentError(fmt::format("the include folder \"{}\" does not exist", folder));
    }
  }
}

}  // namespace

std::shared_ptr<const ProgramState> build_program(ContextState& context, backend::Source source) {
  context.session->require_usable();
  clean_up(source);
  const std::optional<std::string> includes = collect_includes(source);
  // In the text itself, so that a driver's own cache also notices a changed header.
  if (includes && !includes->empty()) source.text += "\n#define GA_INCLUDES_" + digest(*includes) + "\n";
  const bool cached = includes && context.cache.is_usable();
  const std::string key = cached ? cache_key(context, source) : "";
  if (auto found = cached ? load_cached(context, key, source) : nullptr) return found;

  backend::Build build = context.session->build(source);
  auto program = std::make_shared<ProgramState>();
  program->source = std::move(source);
  program->module = std::move(build.module);
  program->signatures = std::move(build.signatures);
  program->log = std::move(build.log);
  if (cached) context.cache.store(key, encode_program(context, *program));
  return program;
}

std::shared_ptr<const ProgramState> load_program(ContextState& context, std::string_view bytes) {
  context.session->require_usable();
  std::optional<ProgramBinary> binary = decode(bytes);
  if (!binary) {
    throw BuildError(
        fmt::format("these {} bytes are not an intact gpuassay program; build it again from source", bytes.size()));
  }
  if (!binary->log) binary->log = "";
  backend::Source source{.text = "", .options = {.flags = binary->flags}};
  return load(context, std::move(*binary), std::move(source));
}

}  // namespace detail

Program::Program(Queue queue, std::shared_ptr<const detail::ProgramState> state)
    : queue_(std::move(queue)), state_(std::move(state)) {}

Kernel Program::kernel(const std::string& name) const {
  queue_.state().session->require_usable();
  std::string names;
  for (const Signature& signature : state_->signatures) {
    if (signature.name == name) {
      detail::KernelState kernel{state_, signature, state_->module->kernel(signature)};
      return {queue_, std::make_shared<const detail::KernelState>(std::move(kernel))};
    }
    names += (names.empty() ? "" : ", ") + signature.name;
  }
  throw ArgumentError(fmt::format("the program has no kernel \"{}\"; it has {}", name, names.empty() ? "none" : names));
}

std::vector<std::string> Program::kernel_names() const {
  std::vector<std::string> names;
  names.reserve(state_->signatures.size());
  for (const Signature& signature : state_->signatures) {
    names.push_back(signature.name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string Program::log() const {
  queue_.state().session->require_usable();
  const std::scoped_lock lock(state_->log_mutex);
  if (!state_->log) {
    backend::Source source = state_->source;
    source.wants_log = true;
    state_->log = queue_.state().session->build(source).log;
  }
  return state_->log.value_or("");
}

bool Program::from_cache() const noexcept {
  return state_->from_cache;
}

std::vector<std::byte> Program::binary() const {
  queue_.state().session->require_usable();
  const std::string encoded = detail::encode_program(queue_.state(), *state_);
  const auto bytes = std::as_bytes(std::span(encoded));
  return {bytes.begin(), bytes.end()};
}

void Program::write_symbol(const std::string& name, std::span<const std::byte> data) const {
  queue_.state().session->require_usable();
  if (!queue_.device_info().program_symbols) {
    throw Unsupported(queue_.device_info().id + " cannot write a program's variables; pass a GA_CONSTANT pointer");
  }
  std::size_t size = 0;
  const auto memory = state_->module->symbol(name, size);
  if (!memory) throw ArgumentError(fmt::format("the program has no variable \"{}\"", name));
  if (data.size() > size) {
    throw ArgumentError(fmt::format("variable \"{}\" has {} bytes, too few for {}", name, size, data.size()));
  }
  if (!data.empty()) queue_.stream()->write({memory.get(), 0, data.size()}, data.data(), true);
}

}  // namespace gpuassay
