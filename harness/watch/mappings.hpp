#pragma once

#include <sys/types.h>

#include <array>
#include <filesystem>
#include <optional>
#include <set>
#include <string>

namespace gpuassay::watch {

/// The hooks' libraries, which may be missing.
struct Hooks {
  std::filesystem::path opencl;
  std::filesystem::path cuda;
};

/// What a process's memory map says of its use of OpenCL and CUDA.
struct Mappings {
  struct Use {
    bool is_loaded = false;   ///< It has the API's library, and may never call it.
    bool is_started = false;  ///< A driver is at work in it.
    bool is_hooked = false;   ///< It has the hook, and the ledger in question.
  };
  std::array<Use, 2> uses;  ///< By Api.
  std::set<std::string> opencl_loaders;
  std::set<std::string> libraries;   ///< Those loaders, and the drivers.
  bool has_cuda_for_opencl = false;  ///< NVIDIA's OpenCL driver loads CUDA's, and needs no CUDA hook.
};

/// Reads the text of /proc/PID/maps. Nothing if it is cut short, as when the process ended during the reading.
std::optional<Mappings> parse_mappings(const std::string& maps, const Hooks& hooks, ino_t ledger);

}  // namespace gpuassay::watch
