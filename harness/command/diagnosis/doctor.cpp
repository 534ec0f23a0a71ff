#include "diagnosis/doctor.hpp"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <sstream>

#include "diagnosis/obstacles.hpp"
#include "gpuassay/apis.hpp"
#include "support/host.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

namespace fs = std::filesystem;

struct KnownDriver {
  std::string_view name;
  std::string_view stem;
  std::string_view suffix;
};

constexpr auto known_drivers = std::to_array<KnownDriver>({{"nvidia", "libnvidia-opencl", ".so.1"},
                                                           {"amd", "libamdocl64", ".so"},
                                                           {"intel", "libigdrcl", ".so"},
                                                           {"pocl", "libpocl", ".so.2"},
                                                           {"rusticl", "libRusticlOpenCL", ".so.1"},
                                                           {"oclgrind", "liboclgrind-rt-icd", ".so"}});

// The first file of this name in the folders that a variable lists, and then in those that `patterns` match.
std::optional<std::string> find_file(const std::string& name, const char* variable, std::vector<std::string> patterns) {
  std::istringstream folders(support::variable(variable));
  std::error_code error;
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!folder.empty() && fs::exists(fs::path(folder) / name, error)) return fs::path(folder) / name;
  }
  for (std::string& pattern : patterns) {
    glob_t found{};
    const bool matched = glob(pattern.append("/").append(name).c_str(), 0, nullptr, &found) == 0;
    if (matched) pattern = found.gl_pathv[0];
    globfree(&found);
    if (matched) return pattern;
  }
  return std::nullopt;
}

void add_unregistered_drivers(const supervisor::Inventory& inventory, std::vector<protocol::Problem>& problems) {
  for (const KnownDriver& driver : known_drivers) {
    const auto names_it = [&](const supervisor::Search& search) {
      return search.library.find(driver.stem) != std::string::npos;
    };
    const auto runs_it = [&](const supervisor::Target& target) { return target.device.driver_name == driver.name; };
    if (std::any_of(inventory.searches.begin(), inventory.searches.end(), names_it) ||
        std::any_of(inventory.targets.begin(), inventory.targets.end(), runs_it)) {
      continue;
    }
    const auto library = find_file(fmt::format("{}{}", driver.stem, driver.suffix), "LD_LIBRARY_PATH",
                                   {"/usr/lib", "/usr/lib64", "/usr/lib/*", "/usr/lib/*/intel-opencl", "/usr/local/lib",
                                    "/usr/local/nvidia/lib64", "/opt/rocm/lib"});
    if (!library) continue;
    problems.push_back(
        {fmt::format("the OpenCL driver {} is installed, but no file in {} registers it", *library, inventory.vendors),
         fmt::format("to use it, write that path into {}.icd there, or in a folder of your own that "
                     "OCL_ICD_VENDORS names",
                     driver.name)});
  }
}

// A worker reports in words. These are the ones of runtime/cuda/devices.cpp and runtime/opencl/devices.cpp.
constexpr std::string_view libcuda_loaded = "CUDA driver ";
constexpr std::string_view libcuda_missing = "libcuda.so.1: cannot open shared object";
constexpr std::string_view libcuda_stub = "the CUDA toolkit's stub";
constexpr std::string_view init_failed = "cuInit failed";
constexpr std::string_view no_platform = "found no platform";

bool says(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

// How far CUDA came, if `problem` is that it did not start.
std::optional<CudaStart> read_start(const protocol::Problem& problem, const supervisor::Inventory& inventory) {
  CudaStart start{.is_missing = problem.cause.starts_with(libcuda_missing)};
  if (problem.cause.starts_with(init_failed)) {
    start.status = static_cast<int>(std::strtol(&problem.cause[problem.cause.rfind('(') + 1], nullptr, 10));
  } else if (!start.is_missing && !says(problem.cause, libcuda_stub)) {
    return std::nullopt;
  }
  for (const std::string& library : inventory.libraries) {
    std::error_code error;
    if (library.starts_with(libcuda_loaded))
      start.library = fs::canonical(library.substr(library.find(": ") + 2), error);
  }
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) start.visible = visible;
  return start;
}

struct CudaAnswer {
  std::vector<protocol::Problem> problems = {};
  bool is_explained = false;  ///< The machine or the environment shows why NVIDIA's driver has no device.
  bool is_hidden = false;     ///< The driver is there, and CUDA_VISIBLE_DEVICES leaves it no device.
};

CudaAnswer explain_cuda(const supervisor::Search& search, const supervisor::Inventory& inventory,
                        const Machine& machine) {
  const auto start = search.problems.empty() ? std::nullopt : read_start(search.problems.front(), inventory);
  if (!start) return {search.problems};
  const auto hiding = find_hiding(*start, machine);
  const auto obstacle = find_nvidia_obstacle(*start, machine);
  CudaAnswer answer{.is_explained = hiding || obstacle, .is_hidden = hiding && start->found_none()};
  const protocol::Problem& reported = search.problems.front();
  if (says(reported.cause, libcuda_stub) || (!obstacle && !answer.is_hidden)) answer.problems.push_back(reported);
  if (obstacle) answer.problems.push_back(*obstacle);
  if (hiding) answer.problems.insert(answer.is_hidden ? answer.problems.begin() : answer.problems.end(), *hiding);
  return answer;
}

// What to say when the loader finds no platform, if that is not explained already.
std::optional<protocol::Problem> explain_no_platform(const supervisor::Search& search, protocol::Problem problem,
                                                     const CudaAnswer& cuda, const Machine& machine,
                                                     bool has_unregistered) {
  if (!search.library.empty()) {
    return protocol::Problem{fmt::format("its library {} loads, but offers no platform", search.library),
                             "remove the .icd file if the machine has no hardware for that driver"};
  }
  if (cuda.is_hidden) return std::nullopt;
  if (has_unregistered) {
    problem.advice = "register a driver that is installed, as below";
  } else if (!machine.cards.empty()) {
    problem.advice = "to use OpenCL, install the driver for " + machine.cards.front().description;
  } else if (machine.pci_devices > 0 && machine.render_nodes.empty() && !machine.has_gpu_off_bus) {
    problem.advice = "there is no GPU, so install PoCL for the CPU (pocl-opencl-icd on Debian)";
  }
  return problem;
}

protocol::Problem placed(const supervisor::Search& search, const protocol::Problem& problem) {
  return {search.place + ": " + problem.cause, problem.advice};
}

void add_opencl_problems(const supervisor::Inventory& inventory, const CudaAnswer& cuda, const Machine& machine,
                         std::vector<protocol::Problem>& problems) {
  std::vector<protocol::Problem> unregistered;
  add_unregistered_drivers(inventory, unregistered);
  for (const supervisor::Search& search : inventory.searches) {
    if (search.id == cuda_api.name) continue;
    // NVIDIA's OpenCL stands on libcuda, and heeds CUDA_VISIBLE_DEVICES.
    const bool follows_cuda = cuda.is_explained && says(search.library, "libnvidia-opencl");
    for (const protocol::Problem& problem : search.problems) {
      const bool lacks_platform = says(problem.cause, no_platform);
      if (follows_cuda && (lacks_platform || problem.cause.ends_with("has no device"))) continue;
      const auto told =
          lacks_platform ? explain_no_platform(search, problem, cuda, machine, !unregistered.empty()) : problem;
      if (told) problems.push_back(placed(search, *told));
    }
  }
  std::ranges::copy(unregistered, std::back_inserter(problems));
}

// The toolkit's stub has only this name, under which gpuassay does not load the driver, but some programs do.
void add_stub_on_path(std::vector<protocol::Problem>& problems) {
  const auto library = find_file("libcuda.so", "LD_LIBRARY_PATH", {});
  std::error_code error;
  if (!library || fs::canonical(*library, error).parent_path().filename() != "stubs") return;
  problems.push_back({fmt::format("a program that loads libcuda.so by that name gets the stub {}", *library),
                      fmt::format("take {} off LD_LIBRARY_PATH", fs::path(*library).parent_path().string())});
}

}  // namespace

std::vector<protocol::Problem> find_problems(const supervisor::Inventory& inventory, std::string_view api) {
  const Machine machine("/");
  std::vector<protocol::Problem> problems;
  const auto has_device = [&](auto is_wanted) {
    return std::ranges::any_of(inventory.targets, is_wanted, &supervisor::Target::device);
  };

  CudaAnswer cuda;
  for (const supervisor::Search& search : inventory.searches) {
    if (search.id != cuda_api.name) continue;
    cuda = explain_cuda(search, inventory, machine);
    std::ranges::transform(cuda.problems, std::back_inserter(problems), std::bind_front(placed, search));
  }
  add_stub_on_path(problems);
  if (api == cuda_api.name) return problems;
  if (api == opencl_api.name && !cuda.is_explained) problems.clear();

  const bool has_other_gpu = has_device([](const protocol::DeviceRecord& device) {
    return device.is_gpu() && device.api != cuda_api.name && device.driver_name != "nvidia";
  });
  if (!has_other_gpu) std::ranges::copy(find_render_obstacles(machine), std::back_inserter(problems));
  add_opencl_problems(inventory, cuda, machine, problems);

  const bool has_cuda = has_device([](const protocol::DeviceRecord& device) { return device.api == cuda_api.name; });
  if (has_cuda && !find_file("nvcc", "PATH", {})) {
    problems.push_back({"nvcc is not on PATH. PyCUDA needs it to build kernels, though gpuassay itself does not",
                        "to use PyCUDA, add the CUDA toolkit's bin folder to PATH"});
  }
  return problems;
}

std::string format_problems(const supervisor::Inventory& inventory) {
  std::string text;
  for (const protocol::Problem& problem : find_problems(inventory)) {
    text += "- " + support::clean_text(problem.cause) + "\n  advice: " + support::clean_text(problem.advice) + "\n";
  }
  return text;
}

}  // namespace gpuassay::diagnosis
