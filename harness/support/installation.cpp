#include "support/installation.hpp"

#include <array>

namespace gpuassay::support {

namespace fs = std::filesystem;

fs::path installed(const fs::path& from_prefix) {
  const fs::path command_folder = fs::read_symlink("/proc/self/exe").parent_path();
  constexpr std::array<std::pair<const char*, const char*>, 3> folders{{{"libexec/gpuassay", GPUASSAY_TO_WORKERS},
                                                                        {"share/gpuassay", GPUASSAY_TO_DATA},
                                                                        {"python/gpuassay", GPUASSAY_TO_PACKAGE}}};
  std::error_code error;
  fs::path built = command_folder.parent_path() / from_prefix;
  if (fs::exists(built, error)) return built;
  for (const auto& [in_build, in_install] : folders) {
    if (from_prefix.string().starts_with(in_build))
      return (command_folder / in_install / from_prefix.lexically_relative(in_build)).lexically_normal();
  }
  return built;
}

}  // namespace gpuassay::support
