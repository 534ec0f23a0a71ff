#include "hooks/cupti_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cstdlib>
#include <string>
#include <vector>

namespace gpuassay::watch {
namespace {

// The calls that are used are the same in every release.
constexpr std::array names{"libcupti.so.13", "libcupti.so.12", "libcupti.so"};

// conda and pip put CUPTI beside the toolkit's other libraries, where the dynamic linker does not look.
int add_folder_of_toolkit_library(dl_phdr_info* library, std::size_t /*size*/, void* folders) {
  const std::string path = library->dlpi_name;
  for (const char* name : {"/libcudart.", "/libnvrtc.", "/libcurand."}) {
    const std::size_t slash = path.rfind(name);
    if (slash != std::string::npos)
      static_cast<std::vector<std::string>*>(folders)->push_back(path.substr(0, slash + 1));
  }
  return 0;
}

// The empty one stands for the dynamic linker's own search.
std::vector<std::string> likely_folders() {
  std::vector<std::string> folders{""};
  dl_iterate_phdr(add_folder_of_toolkit_library, &folders);
  const std::array<const char*, 3> toolkits{std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), "/usr/local/cuda"};
  for (const char* toolkit : toolkits) {
    if (toolkit == nullptr) continue;
    for (const char* folder : {"/lib64/", "/lib/", "/extras/CUPTI/lib64/"}) {
      folders.push_back(std::string(toolkit) + folder);
    }
  }
  return folders;
}

}  // namespace

void* open_cupti() {
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_NOLOAD)) return library;
  }
  for (const std::string& folder : likely_folders()) {
    for (const char* name : names) {
      if (void* library = dlopen((folder + name).c_str(), RTLD_NOW)) return library;
    }
  }
  return dlopen(GPUASSAY_CUPTI_LIBRARY, RTLD_NOW);
}

}  // namespace gpuassay::watch
