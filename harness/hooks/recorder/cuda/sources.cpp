#include "hooks/recorder/cuda/sources.hpp"

#include <dlfcn.h>

#include <filesystem>
#include <iomanip>
#include <span>
#include <sstream>

#include "hooks/recorder/recorder.hpp"
#include "recording/cuda_image.hpp"

namespace gpuassay::recorder {
namespace {

constexpr std::size_t largest_source = 4 * MiB;

struct Sources {
  std::map<void*, std::string> texts;  ///< By NVRTC's handle.
};

using Library = std::unique_ptr<void, int (*)(void*)>;

Library library_of(const void* code, std::string& file) {
  Dl_info found{};
  if (dladdr(code, &found) != 0) file = found.dli_fname;
  return {dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD), dlclose};
}

/// `kind` is "CUBIN" or "PTX". Nothing if the compilation made none.
std::string fetch(const Library& nvrtc, void* program, const std::string& kind) {
  const auto count =
      reinterpret_cast<int (*)(void*, std::size_t*)>(dlsym(nvrtc.get(), ("nvrtcGet" + kind + "Size").c_str()));
  const auto get = reinterpret_cast<int (*)(void*, char*)>(dlsym(nvrtc.get(), ("nvrtcGet" + kind).c_str()));
  std::size_t size = 0;
  if (count == nullptr || get == nullptr || count(program, &size) != 0 || size <= 1) return {};
  std::string bytes(size, '\0');
  return get(program, bytes.data()) == 0 ? std::string(whole_image(bytes.data())) : std::string();
}

// A replay builds for its own device.
std::string line_of(std::span<const char* const> options) {
  std::ostringstream line;
  bool is_value = false;
  for (const std::string_view option : options) {
    const bool is_target = option.starts_with("-arch") || option.starts_with("--gpu-architecture");
    if (!std::exchange(is_value, is_target && option.find_first_of("= ") == std::string_view::npos) && !is_target)
      line << std::quoted(option) << ' ';
  }
  return line.str();
}

void note_compiled(void* program, const void* compiler, std::span<const char* const> options) {
  std::unique_lock lock(mutex());
  auto source = the<Sources>().texts.extract(program);
  lock.unlock();
  Code code;
  const Library nvrtc = library_of(compiler, code.compiler);
  if (!source || !nvrtc) return;
  code.compiler = std::filesystem::absolute(code.compiler);
  code.program = {launch::Language::cuda, std::move(source.mapped()), line_of(options)};
  code.key = key_of(code.program.text, key_of(code.program.options + code.compiler));
  if (board().is_first(code.key)) board().add(code);
  for (const char* kind : {"CUBIN", "PTX"}) {
    const std::string made = fetch(nvrtc, program, kind);
    if (!made.empty() && board().is_first(key_of(made, code.key))) board().add(Origin{key_of(made), code.key});
  }
}

}  // namespace

void ask_for_sources() {
  std::string file;
  const Library own = library_of(reinterpret_cast<const void*>(ask_for_sources), file);
  for (const char* name : {"gpuassay_note_source", "gpuassay_note_compilation"}) {
    if (!own || dlsym(own.get(), name) == nullptr) omit(0, "the sources that NVRTC was given");
  }
}

}  // namespace gpuassay::recorder

#pragma GCC visibility push(default)
/// A source that comes with headers in memory is given as null, since a launch has no place for those.
extern "C" void gpuassay_note_source(void* program, const char* text) {
  using namespace gpuassay::recorder;
  const std::lock_guard lock(mutex());
  the<Sources>().texts.erase(program);
  if (text != nullptr && std::string_view(text).size() <= largest_source) the<Sources>().texts[program] = text;
}

extern "C" void gpuassay_note_compilation(void* program, const void* compiler, int count, const char* const* options) {
  try {
    gpuassay::recorder::note_compiled(program, compiler, {options, static_cast<std::size_t>(count)});
  } catch (const std::exception& error) {
    gpuassay::recorder::omit(0, error.what());
  }
}
#pragma GCC visibility pop
