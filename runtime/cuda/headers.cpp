#include "headers.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <utility>

namespace gpuassay::cuda {
namespace {

namespace fs = std::filesystem;

void add_children(std::vector<fs::path>& roots, const fs::path& folder, std::string_view prefix) {
  std::error_code unreadable;
  std::vector<fs::path> children;
  for (fs::directory_iterator entry(folder, unreadable), end; entry != end; entry.increment(unreadable)) {
    if (entry->path().filename().string().starts_with(prefix)) children.push_back(entry->path());
  }
  std::ranges::sort(children);
  roots.insert(roots.end(), children.begin(), children.end());
}

// The folders that may have an `include`.
std::vector<fs::path> list_roots(const fs::path& nvrtc) {
  std::vector<fs::path> roots;
  std::error_code unresolved;
  for (const fs::path& library : {fs::weakly_canonical(nvrtc, unresolved), nvrtc.lexically_normal()}) {
    const fs::path prefix = library.parent_path().parent_path();
    roots.push_back(prefix);                                 // A toolkit, or a wheel of CUDA 13.
    roots.push_back(prefix.parent_path() / "cuda_runtime");  // A wheel of CUDA 11 or 12.
    roots.push_back(prefix.parent_path());                   // Debian's /usr/lib/x86_64-linux-gnu.
    add_children(roots, prefix / "targets", "");             // Conda.
  }
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* toolkit = std::getenv(variable)) roots.emplace_back(toolkit);
  }
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path nvcc = fs::canonical(fs::path(folder) / "nvcc", unresolved);
    if (!unresolved) roots.push_back(nvcc.parent_path().parent_path());
  }
  add_children(roots, "/usr/local", "cuda");
  add_children(roots, "/opt", "cuda");
  roots.emplace_back("/usr");
  std::erase_if(roots, [](const fs::path& root) { return root.empty(); });
  return roots;
}

// 0 if the folder does not say.
int read_version(const fs::path& folder) {
  constexpr std::string_view opening = "#define CUDA_VERSION ";
  std::ifstream file(folder / "cuda.h");
  int version = 0;
  for (std::string line; version == 0 && std::getline(file, line);) {
    if (line.starts_with(opening)) std::istringstream(line.substr(opening.size())) >> version;
  }
  return version;
}

}  // namespace

std::vector<Headers> find_headers(const fs::path& nvrtc, int version) {
  std::vector<Headers> found;
  for (const fs::path& root : list_roots(nvrtc)) {
    std::error_code absent;
    const fs::path folder = fs::canonical(root / "include", absent);
    if (absent || !fs::exists(folder / "cuda_fp16.h", absent)) continue;
    if (std::ranges::count(found, folder, &Headers::folder) == 0) found.push_back({folder, read_version(folder)});
  }
  std::ranges::stable_sort(
      found, {}, [&](const Headers& one) { return std::pair(one.version > version, std::abs(one.version - version)); });
  return found;
}

}  // namespace gpuassay::cuda
