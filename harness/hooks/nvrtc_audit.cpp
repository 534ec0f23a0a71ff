// The library that LD_AUDIT names while a program is recorded. It adds -lineinfo to each of NVRTC's compilations, which
// changes no code, and makes the cubin keep its PTX. The linker shows it every binding, dlsym's too, with its true
// target. It links nothing, so that the program gets no second C library.

#include <link.h>

#include <cstddef>
#include <cstdint>

namespace {

using Compile = int (*)(void* program, int count, const char* const* options);

constexpr int most_options = 1024;
constexpr std::size_t most_libraries = 4;

// NOLINTBEGIN(modernize-avoid-c-arrays): a checked std::array would call the library.
Compile targets[most_libraries];

bool has_at(const char* text, const char* part) {
  while (*part != '\0' && *text == *part) {
    ++text;
    ++part;
  }
  return *part == '\0';
}

template <std::size_t Library>
int compile(void* program, int count, const char* const* options) {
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

constexpr Compile wrappers[most_libraries]{compile<0>, compile<1>, compile<2>, compile<3>};
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace

#pragma GCC visibility push(default)
extern "C" unsigned la_version(unsigned /*version*/) {
  return LAV_CURRENT;
}

extern "C" unsigned la_objopen(link_map* map, Lmid_t /*space*/, std::uintptr_t* /*cookie*/) {
  for (const char* rest = map->l_name; *rest != '\0'; ++rest) {
    if (has_at(rest, "libnvrtc")) return LA_FLG_BINDTO;
  }
  return LA_FLG_BINDFROM;
}

extern "C" std::uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned /*index*/, std::uintptr_t* /*from*/,
                                       std::uintptr_t* /*to*/, unsigned* /*flags*/, const char* name) {
  constexpr const char* wanted = "nvrtcCompileProgram";
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the linker gives addresses so.
  const auto target = reinterpret_cast<Compile>(symbol->st_value);
  for (std::size_t library = 0; library < most_libraries && has_at(name, wanted) && has_at(wanted, name); ++library) {
    if (targets[library] == nullptr) targets[library] = target;
    if (targets[library] == target) return reinterpret_cast<std::uintptr_t>(wrappers[library]);
  }
  return symbol->st_value;
}
#pragma GCC visibility pop
