// The library that LD_AUDIT names while a program is recorded. It adds -lineinfo to each of NVRTC's compilations, which
// changes no code, and makes the cubin keep its PTX, and it gives the CUDA hook their sources. The linker shows it
// every binding, dlsym's too, with its true target. It links nothing, so that the program gets no second C library.

#include <link.h>

#include <cstddef>
#include <cstdint>

namespace {

using Compile = int (*)(void* program, int count, const char* const* options);
using Create = int (*)(void** program, const char* text, const char* name, int count, const char* const* headers,
                       const char* const* names);

// The CUDA hook's, once that has looked them up.
void (*note_source)(void* program, const char* text) = nullptr;
void (*note_compilation)(void* program, const void* compiler, int count, const char* const* options) = nullptr;

constexpr int most_options = 1024;
constexpr std::size_t most_libraries = 4;

// NOLINTBEGIN(modernize-avoid-c-arrays): a checked std::array would call the library.
Compile targets[most_libraries];
Create creators[most_libraries];

bool has_at(const char* text, const char* part) {
  while (*part != '\0' && *text == *part) {
    ++text;
    ++part;
  }
  return *part == '\0';
}

bool is_same(const char* text, const char* other) {
  return has_at(text, other) && has_at(other, text);
}

template <std::size_t Library>
int compile_with_lines(void* program, int count, const char* const* options) {
  if (count < 0 || count >= most_options || (count > 0 && options == nullptr))
    return targets[Library](program, count, options);
  const char* volatile all[most_options];
  for (int place = 0; place < count; ++place) {
    // It may be given only once, and not beside -G.
    const char* const option = options[place];
    if (option == nullptr || has_at(option, "-lineinfo") || has_at(option, "--generate-line-info") ||
        has_at(option, "-G") || has_at(option, "--device-debug"))
      return targets[Library](program, count, options);
    all[place] = option;
  }
  all[count] = "-lineinfo";
  return targets[Library](program, count + 1, const_cast<const char* const*>(all));
}

template <std::size_t Library>
int compile(void* program, int count, const char* const* options) {
  const int status = compile_with_lines<Library>(program, count, options);
  if (status == 0 && note_compilation != nullptr)
    note_compilation(program, reinterpret_cast<const void*>(targets[Library]), count, options);
  return status;
}

template <std::size_t Library>
int create(void** program, const char* text, const char* name, int count, const char* const* headers,
           const char* const* names) {
  const int status = creators[Library](program, text, name, count, headers, names);
  if (status == 0 && note_source != nullptr) note_source(*program, count == 0 ? text : nullptr);
  return status;
}

constexpr Compile compile_wrappers[most_libraries]{compile<0>, compile<1>, compile<2>, compile<3>};
constexpr Create create_wrappers[most_libraries]{create<0>, create<1>, create<2>, create<3>};

template <class Function>
void set(Function& function, std::uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the linker gives addresses so.
  function = reinterpret_cast<Function>(address);
}

/// The wrapper that calls this address, while there are wrappers left.
template <class Function>
std::uintptr_t wrap(std::uintptr_t address, Function* wrapped, const Function* wrappers) {
  for (std::size_t library = 0; library < most_libraries; ++library) {
    if (wrapped[library] == nullptr) set(wrapped[library], address);
    if (reinterpret_cast<std::uintptr_t>(wrapped[library]) == address)
      return reinterpret_cast<std::uintptr_t>(wrappers[library]);
  }
  return address;
}
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace

#pragma GCC visibility push(default)
extern "C" unsigned la_version(unsigned /*version*/) {
  return LAV_CURRENT;
}

extern "C" unsigned la_objopen(link_map* map, Lmid_t /*space*/, std::uintptr_t* /*cookie*/) {
  for (const char* rest = map->l_name; *rest != '\0'; ++rest) {
    if (has_at(rest, "libnvrtc")) return LA_FLG_BINDTO;
    if (has_at(rest, "libgpuassay-watch-cuda")) return LA_FLG_BINDTO | LA_FLG_BINDFROM;
  }
  return LA_FLG_BINDFROM;
}

extern "C" std::uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned /*index*/, std::uintptr_t* /*from*/,
                                       std::uintptr_t* /*to*/, unsigned* /*flags*/, const char* name) {
  if (is_same(name, "nvrtcCompileProgram")) return wrap(symbol->st_value, targets, compile_wrappers);
  if (is_same(name, "nvrtcCreateProgram")) return wrap(symbol->st_value, creators, create_wrappers);
  if (is_same(name, "gpuassay_note_source")) set(note_source, symbol->st_value);
  if (is_same(name, "gpuassay_note_compilation")) set(note_compilation, symbol->st_value);
  return symbol->st_value;
}
#pragma GCC visibility pop
