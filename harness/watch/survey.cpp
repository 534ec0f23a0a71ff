#include "watch/survey.hpp"

#include <fmt/core.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <ctime>
#include <sstream>
#include <thread>

#include "support/files.hpp"
#include "support/host.hpp"

namespace gpuassay::watch {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view loader_name = "libOpenCL.so.1";
constexpr std::string_view cuda_driver_name = "libcuda.so.1";
constexpr std::chrono::milliseconds shortest_pause(2);
constexpr std::chrono::seconds longest_pause(2);
constexpr int rest_per_work = 3;

std::string contents(const fs::path& file) {
  return support::read_file(file).value_or("");
}

bool lacks_layers(const std::string& loader) {
  const std::string bytes = contents(loader);
  return !bytes.empty() && bytes.find("OPENCL_LAYERS") == std::string::npos;
}

// In the order in which the dynamic linker would try them for a program that has no search path of its own.
std::vector<std::string> installed(std::string_view name) {
  std::vector<std::string> libraries;
  std::istringstream folders(support::variable("LD_LIBRARY_PATH"));
  std::error_code error;
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (fs::exists(fs::path(folder) / name, error)) libraries.push_back(fs::path(folder) / name);
  }
  // The linker's cache holds each path as plain text.
  std::istringstream cache(contents("/etc/ld.so.cache"));
  for (std::string path; std::getline(cache, path, '\0');) {
    if (path.starts_with('/') && fs::path(path).filename() == name) libraries.push_back(path);
  }
  return libraries;
}

std::string explain_loader(const std::string& loader) {
  std::string advice = "install ocl-icd 2.3 or later, and name its libOpenCL.so.1 in LD_PRELOAD";
  for (const std::string& other : installed(loader_name)) {
    if (!lacks_layers(other)) advice = fmt::format("to use one that has, set LD_PRELOAD={}", other);
  }
  return fmt::format("the OpenCL loader {} has no support for layers; {}", loader, advice);
}

bool lacks_variables(pid_t process, Api api) {
  const std::optional<std::string> variables = support::read_file(folder_of(process) / "environ");
  if (!variables) return false;
  // There are none either once the process has ended or begun another program, or if it has written its title there.
  if (variables->find('=') == std::string::npos) {
    const char* const library = api == Api::opencl ? "/libOpenCL" : "/libcuda.so";
    return variables->empty() && contents(folder_of(process) / "maps").find(library) != std::string::npos;
  }
  const auto lacks = [&](std::string_view name) {
    return variables->find(fmt::format("{}=", name)) == std::string::npos;
  };
  return lacks(ledger_variable) || lacks(api == Api::opencl ? "OPENCL_LAYERS" : "CUDA_INJECTION64_PATH");
}

}  // namespace

std::optional<std::string> find_better_loader() {
  const std::vector<std::string> loaders = installed(loader_name);
  const auto found = std::ranges::find_if_not(loaders, lacks_layers);
  return found != loaders.end() && std::ranges::any_of(loaders, lacks_layers) ? std::optional(*found) : std::nullopt;
}

bool has_cuda_driver() {
  return !installed(cuda_driver_name).empty();
}

Survey::Survey(Hooks hooks, Ledger& ledger)
    : hooks_(std::move(hooks)), ledger_(ledger), alarm_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  if (struct stat status{}; stat(ledger.address().c_str(), &status) == 0) ledger_inode_ = status.st_ino;
  for (const std::string_view name : {loader_name, cuda_driver_name}) {
    for (const std::string& library : installed(name)) {
      listen_for(library);
    }
  }
  // For a loader that comes with the program, and for CUDA that starts long after its library was loaded.
  listen_for("/etc/OpenCL/vendors");
  listen_for("/dev/nvidia-uvm");
}

void Survey::listen_for(const std::string& file) const {
  inotify_add_watch(alarm_.get(), file.c_str(), IN_OPEN);
}

bool Survey::has_alarm_rung() const {
  std::array<char, 4096> events{};
  return alarm_.get() < 0 || read(alarm_.get(), events.data(), events.size()) > 0;
}

Survey::Clock::duration Survey::look(pid_t command) {
  if (has_alarm_rung()) next_look_ = last_alarm_ = Clock::now();
  if (Clock::now() >= std::max(next_look_, rested_)) {
    const std::clock_t work_before = std::clock();
    for (const pid_t process : family_.members(command)) {
      look_at(process);
    }
    const std::chrono::duration<std::clock_t, std::ratio<1, CLOCKS_PER_SEC>> work(std::clock() - work_before);
    const Clock::time_point now = Clock::now();
    rested_ = now + rest_per_work * work;
    next_look_ = now + std::clamp<Clock::duration>((now - last_alarm_) / 4, shortest_pause, longest_pause);
  }
  take_announcements();
  return std::max<Clock::duration>(std::max(next_look_, rested_) - Clock::now(), shortest_pause);
}

std::set<std::string> Survey::see_out(Clock::duration patience) {
  const Clock::time_point deadline = Clock::now() + patience;
  std::vector<pid_t> left = family_.members(0);
  while (!left.empty() && Clock::now() < deadline) {
    look(0);
    std::this_thread::sleep_for(shortest_pause);
    left = family_.members(0);
  }
  take_announcements();
  std::set<std::string> programs;
  for (const pid_t process : left) {
    programs.insert(name_of(process));
  }
  return programs;
}

void Survey::look_at(pid_t process) {
  const std::optional<std::string> maps = support::read_file(folder_of(process) / "maps");
  if (!maps) {
    const bool is_denied = errno == EACCES || errno == EPERM;
    if (is_denied && !announced_.contains(process)) unreadable_.try_emplace(process, name_of(process));
    return;
  }
  const std::optional<Mappings> found = parse_mappings(*maps, hooks_, ledger_inode_);
  if (!found) return;
  opencl_loaders_.insert(found->opencl_loaders.begin(), found->opencl_loaders.end());
  for (const std::string& library : found->libraries) {
    if (libraries_.insert(library).second) listen_for(library);
  }
  for (const Api api : {Api::opencl, Api::cuda}) {
    const Mappings::Use& use = found->uses.at(static_cast<std::size_t>(api));
    if (use.is_loaded || (api == Api::opencl && !found->opencl_loaders.empty())) apis_.insert(api);
    if (!use.is_loaded || use.is_hooked) continue;
    if (api == Api::cuda && !fs::exists(hooks_.cuda)) {
      has_cuda_driver_ = has_cuda_driver_ || !found->has_cuda_for_opencl;
      continue;
    }
    const bool is_cut_off = lacks_variables(process, api);
    if (!is_cut_off && !use.is_started) continue;
    Unhooked& unhooked = unhooked_.try_emplace({process, api}, Unhooked{name_of(process)}).first->second;
    unhooked.lacks_variables = unhooked.lacks_variables || is_cut_off;
  }
}

void Survey::take_announcements() {
  for (const auto [process, api] : ledger_.take_announcements()) {
    unhooked_.erase({process, api});
    unreadable_.erase(process);
    announced_.insert(process);
  }
}

std::vector<std::string> Survey::blind_spots() const {
  std::vector<std::string> reasons;
  const auto add = [&](std::string reason) {
    if (std::ranges::find(reasons, reason) == reasons.end()) reasons.push_back(std::move(reason));
  };
  for (const std::string& loader : opencl_loaders_) {
    if (lacks_layers(loader)) add(explain_loader(loader));
  }
  const bool is_opencl_explained = !reasons.empty() || (!opencl_loaders_.empty() && !fs::exists(hooks_.opencl));
  for (const auto& [key, unhooked] : unhooked_) {
    if (unhooked.lacks_variables) {
      add(fmt::format(
          "{} was started without the variables that load the hooks; pass on OPENCL_LAYERS, CUDA_INJECTION64_PATH and "
          "GPUASSAY_WATCH_*, or run watch inside whatever drops them",
          unhooked.program));
    } else if (key.second == Api::cuda) {
      add(fmt::format("{} used CUDA without the hook; it may have changed CUDA_INJECTION64_PATH or GPUASSAY_WATCH_*",
                      unhooked.program));
    } else if (!is_opencl_explained) {
      add(fmt::format(
          "{} loaded an OpenCL driver without the hook; it may link the driver directly, or have changed OPENCL_LAYERS "
          "or GPUASSAY_WATCH_*; with ocl-icd, OCL_ICD_DEBUG=7 shows why a layer does not start",
          unhooked.program));
    }
  }
  for (const auto& [process, program] : unreadable_) {
    add(fmt::format("{} could not be looked at, as when it runs as another user; run watch as that user", program));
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
  const std::vector<std::string> loaders = installed(loader_name);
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
