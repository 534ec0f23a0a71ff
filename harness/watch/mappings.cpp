#include "watch/mappings.hpp"

#include <algorithm>
#include <sstream>

namespace gpuassay::watch {
namespace {

bool is_opencl_driver(std::string_view name) {
  constexpr std::array drivers{"libpocl.so",     "libnvidia-opencl.so", "libRusticlOpenCL.so", "libMesaOpenCL.so",
                               "liboclgrind-rt", "libintelocl.so",      "libigdrcl.so",        "libamdocl"};
  return std::ranges::any_of(drivers, [&](const char* driver) { return name.starts_with(driver); });
}

}  // namespace

std::optional<Mappings> parse_mappings(const std::string& maps, const Hooks& hooks, ino_t ledger) {
  // The stack comes after all libraries.
  if (maps.rfind("[stack]") == std::string::npos) return std::nullopt;
  Mappings found;
  auto& [opencl, cuda] = found.uses;
  const std::string opencl_hook = hooks.opencl.filename();
  const std::string cuda_hook = hooks.cuda.filename();
  bool has_ledger = false;
  std::istringstream lines(maps);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t path_start = line.find('/');
    if (path_start == std::string::npos) continue;
    const std::string_view path = std::string_view(line).substr(path_start);
    const std::string_view name = path.substr(path.rfind('/') + 1);
    const bool is_loader = name.starts_with("libOpenCL");
    const bool is_driver = is_opencl_driver(name);
    const bool is_cuda = name.starts_with("libcuda.so");
    if (is_loader) found.opencl_loaders.emplace(path);
    if (is_loader || is_driver || is_cuda) found.libraries.emplace(path);
    opencl.is_loaded |= is_loader || is_driver;
    opencl.is_started |= is_driver;
    opencl.is_hooked |= name.starts_with(opencl_hook);
    cuda.is_loaded |= is_cuda;
    cuda.is_started |= name == "nvidia-uvm";
    cuda.is_hooked |= name.starts_with(cuda_hook);
    found.has_cuda_for_opencl |= name.starts_with("libnvidia-opencl.so");
    has_ledger |= name.starts_with("memfd:") && line.find(' ' + std::to_string(ledger) + ' ') < path_start;
  }
  cuda.is_started &= cuda.is_loaded && !found.has_cuda_for_opencl;
  opencl.is_hooked &= has_ledger;
  cuda.is_hooked &= has_ledger;
  return found;
}

}  // namespace gpuassay::watch
