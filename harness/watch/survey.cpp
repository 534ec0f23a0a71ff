#include "watch/survey.hpp"

#include <fmt/core.h>

#include <sstream>

#include "ledger/ledger.hpp"
#include "support/files.hpp"
#include "support/host.hpp"

namespace gpuassay::watch {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view loader_name = "libOpenCL.so.1";
constexpr std::chrono::seconds longest_pause(2);

std::string contents(const fs::path& file) {
  return support::read_file(file).value_or("");
}

bool lacks_layers(const std::string& loader) {
  const std::string bytes = contents(loader);
  return !bytes.empty() && bytes.find("OPENCL_LAYERS") == std::string::npos;
}

// In the order in which the dynamic linker would try them for a program that has no search path of its own.
std::vector<std::string> installed_loaders() {
  std::vector<std::string> loaders;
  std::istringstream folders(support::variable("LD_LIBRARY_PATH"));
  std::error_code error;
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (fs::exists(fs::path(folder) / loader_name, error)) loaders.push_back(fs::path(folder) / loader_name);
  }
  // The linker's cache holds each path as plain text.
  std::istringstream cache(contents("/etc/ld.so.cache"));
  for (std::string path; std::getline(cache, path, '\0');) {
    if (path.starts_with('/') && fs::path(path).filename() == loader_name) loaders.push_back(path);
  }
  return loaders;
}

std::string explain_loader(const std::string& loader) {
  std::string advice = "install ocl-icd 2.3 or later, and name its libOpenCL.so.1 in LD_PRELOAD";
  for (const std::string& other : installed_loaders()) {
    if (!lacks_layers(other)) advice = fmt::format("to use one that has, set LD_PRELOAD={}", other);
  }
  return fmt::format("the OpenCL loader {} has no support for layers; {}", loader, advice);
}

}  // namespace

void Survey::look(pid_t command) {
  const Clock::time_point now = Clock::now();
  if (now < next_look_) return;
  next_look_ = now + std::min<Clock::duration>((now - started_) / 4, longest_pause);
  std::vector<std::string> processes{std::to_string(command)};
  while (!processes.empty()) {
    const fs::path process = fs::path("/proc") / processes.back();
    processes.pop_back();
    look_at(process);
    std::error_code error;
    for (fs::directory_iterator thread(process / "task", error), end; !error && thread != end;
         thread.increment(error)) {
      std::istringstream children(contents(thread->path() / "children"));
      for (std::string child; children >> child;) {
        processes.push_back(child);
      }
    }
  }
}

void Survey::look_at(const fs::path& process) {
  bool has_api = false;
  std::istringstream maps(contents(process / "maps"));
  for (std::string line; std::getline(maps, line);) {
    const std::string_view name = std::string_view(line).substr(line.rfind('/') + 1);
    const bool is_loader = name.starts_with("libOpenCL");
    const bool is_cuda = name.starts_with("libcuda.so");
    if (is_loader) opencl_loaders_.insert(line.substr(line.find('/')));
    has_cuda_driver_ = has_cuda_driver_ || is_cuda;
    has_api = has_api || is_loader || is_cuda;
  }
  if (!has_api) return;
  // Once the process has ended, or if it has written its title over them, there are no variables at all.
  const std::string variables = contents(process / "environ");
  const std::string program = contents(process / "comm");
  if (variables.find('=') != std::string::npos && variables.find(ledger_variable) == std::string::npos) {
    cut_off_programs_.insert(program.substr(0, program.find('\n')));
  }
}

std::vector<std::string> Survey::blind_spots() const {
  std::vector<std::string> reasons;
  for (const std::string& loader : opencl_loaders_) {
    if (lacks_layers(loader)) reasons.push_back(explain_loader(loader));
  }
  for (const std::string& program : cut_off_programs_) {
    reasons.push_back(fmt::format(
        "{} was started without the variables that load the hooks; pass on OPENCL_LAYERS, CUDA_INJECTION64_PATH and "
        "GPUASSAY_WATCH_*, or run watch inside whatever drops them",
        program));
  }
  if (has_cuda_driver_ && !fs::exists(hooks_.cuda)) {
    reasons.push_back(fmt::format("the CUDA hook {} is missing; it is built only where the CUDA toolkit has CUPTI",
                                  hooks_.cuda.string()));
  }
  if (!opencl_loaders_.empty() && !fs::exists(hooks_.opencl)) {
    reasons.push_back(fmt::format("the OpenCL hook {} is missing; install gpuassay again", hooks_.opencl.string()));
  }
  return reasons;
}

std::vector<std::string> Survey::explain_absence() const {
  std::vector<std::string> reasons = blind_spots();
  if (!reasons.empty()) return reasons;
  // The command may have been too brief to be seen, so these are what would have happened had it tried.
  const std::vector<std::string> loaders = installed_loaders();
  if (opencl_loaders_.empty() && !loaders.empty() && lacks_layers(loaders[0])) {
    reasons.push_back("if it uses OpenCL: " + explain_loader(loaders[0]));
  }
  for (const std::string& loader : opencl_loaders_) {
    reasons.push_back(fmt::format(
        "the OpenCL loader {} was loaded, but did not start the layer; if it is ocl-icd, OCL_ICD_DEBUG=7 shows why",
        loader));
  }
  for (const fs::path& hook : {hooks_.opencl, hooks_.cuda}) {
    if (!fs::exists(hook)) reasons.push_back(fmt::format("the hook {} is missing", hook.string()));
  }
  reasons.emplace_back(
      "the command made no OpenCL or CUDA call that found a driver, or it made them out of the hooks' reach: with a "
      "cleared environment, as another user, in a container, or through a driver that it links directly");
  return reasons;
}

}  // namespace gpuassay::watch
