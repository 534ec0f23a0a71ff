#include "cache_folder.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <sstream>

namespace gpuassay::detail {

namespace fs = std::filesystem;

std::optional<fs::path> user_cache_folder() {
  // The XDG specification says to ignore a relative path.
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && cache[0] == '/') return cache;
  const char* home = std::getenv("HOME");
  std::error_code error;
  if (home != nullptr && fs::is_directory(home, error)) return fs::path(home) / ".cache";
  return std::nullopt;
}

bool prepare_writable_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  return fs::is_directory(folder, error) && access(folder.c_str(), W_OK | X_OK) == 0;
}

void notice_no_cache(const std::optional<fs::path>& folder) {
  static std::once_flag once;
  std::call_once(once, [&] {
    const std::string reason = folder ? folder->string() + " is not writable" : "there is no home folder";
    std::fputs(fmt::format("gpuassay: {}, so built kernels will not be kept; set XDG_CACHE_HOME to keep them\n", reason)
                   .c_str(),
               stderr);
  });
}

std::optional<std::string> read_file(const fs::path& file) {
  std::error_code error;
  if (!fs::is_regular_file(file, error)) return std::nullopt;
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) return std::nullopt;
  std::ostringstream contents;
  contents << stream.rdbuf();
  return std::move(contents).str();
}

}  // namespace gpuassay::detail
