#include "diagnosis/doctor.hpp"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <array>
#include <sstream>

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

}  // namespace

std::vector<protocol::Problem> find_problems(const supervisor::Inventory& inventory) {
  std::vector<protocol::Problem> problems;
  for (const supervisor::Search& search : inventory.searches) {
    for (const protocol::Problem& problem : search.problems) {
      problems.push_back({search.place + ": " + problem.cause, problem.advice});
    }
  }
  add_unregistered_drivers(inventory, problems);
  const bool has_cuda =
      std::any_of(inventory.targets.begin(), inventory.targets.end(),
                  [](const supervisor::Target& target) { return target.device.api == cuda_api.name; });
  if (has_cuda && !find_file("nvcc", "PATH", {})) {
    problems.push_back({"nvcc is not on PATH. PyCUDA needs it to build kernels, though gpuassay itself does not",
                        "to use PyCUDA, add the CUDA toolkit's bin folder to PATH"});
  }
  return problems;
}

std::string format_problems(const supervisor::Inventory& inventory) {
  std::string text;
  for (const protocol::Problem& problem : find_problems(inventory)) {
    text += "- " + support::clean_text(problem.cause) + "\n  advice: " + problem.advice + "\n";
  }
  return text;
}

}  // namespace gpuassay::diagnosis
