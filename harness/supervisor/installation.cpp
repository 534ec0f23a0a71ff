#include "supervisor/installation.hpp"

#include <array>

namespace gpuassay::supervisor {

namespace fs = std::filesystem;

fs::path installed(const fs::path& from_prefix) {
  const fs::path command_folder = fs::read_symlink("/proc/self/exe").parent_path();
  constexpr std::array<std::pair<const char*, const char*>, 2> folders{
      {{"libexec/gpuassay", GPUASSAY_TO_WORKERS}, {"share/gpuassay", GPUASSAY_TO_DATA}}};
  for (const auto& [in_build, in_install] : folders) {
    if (!from_prefix.string().starts_with(in_build)) continue;
    fs::path moved = (command_folder / in_install / from_prefix.lexically_relative(in_build)).lexically_normal();
    std::error_code error;
    if (fs::exists(moved, error)) return moved;
  }
  return command_folder.parent_path() / from_prefix;
}

}  // namespace gpuassay::supervisor
