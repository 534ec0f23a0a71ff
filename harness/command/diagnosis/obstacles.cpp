#include "diagnosis/obstacles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

using protocol::Problem;

constexpr int driver_mismatch = 803;       // CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
constexpr int compat_not_supported = 804;  // CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE
constexpr const char* pass_gpus =
    "start the container with the GPU: `docker run --gpus all`, `podman run --device nvidia.com/gpu=all` or "
    "`apptainer run --nv`";

Problem forbidden(const Node& node) {
  if (node.refusal == EPERM) {
    return {fmt::format("this process's control group may not use {}", node.path),
            "ask the scheduler or the container's runtime for the GPU, as with `srun --gpus 1` or `docker run --gpus "
            "all`"};
  }
  const bool group_may = (node.mode & 060U) == 060U && node.group != "root";
  return {fmt::format("this user may not read and write {} (mode {:04o}, group {})", node.path, node.mode, node.group),
          group_may ? fmt::format("join the group {} and log in again, or give a container `--group-add`", node.group)
                    : fmt::format("as root, run `chmod a+rw {}`", node.path)};
}

bool is_usable(const Node& node) {
  return node.refusal == 0;
}

// A scheduler forbids the cards of other jobs, so one usable node is enough.
bool are_all_forbidden(const std::vector<Node>& nodes) {
  return !nodes.empty() && std::ranges::none_of(nodes, is_usable);
}

Problem without_module(const Card& card, const Machine& machine) {
  const std::string where = machine.is_container ? "on the container's host, " : "";
  if (!card.module.empty()) {
    return {fmt::format("{} is held by the kernel module {}, not by nvidia", card.description, card.module),
            fmt::format("{}keep {} off the card, install NVIDIA's driver if it is missing, and reboot", where,
                        card.module)};
  }
  if (!machine.nvidia_version.empty()) {
    return {fmt::format("the kernel module nvidia {} has not taken {}", machine.nvidia_version, card.description),
            where + "install a driver that supports the card; `dmesg | grep NVRM` says why this one refused it"};
  }
  return {fmt::format("there is {}, but the kernel module nvidia is not loaded", card.description),
          where + "run `modprobe nvidia` as root, after installing NVIDIA's driver for this kernel if it is missing"};
}

std::optional<Problem> find_card_fault(const Machine& machine) {
  std::vector<Card> cards = machine.cards;
  std::erase_if(cards, [](const Card& card) { return card.vendor != Vendor::nvidia; });
  if (std::ranges::count(cards, "nvidia", &Card::module) > 0) return std::nullopt;
  if (!cards.empty()) return without_module(cards.front(), machine);
  // A sandbox may pass the nodes on and show a bus of its own.
  if (machine.pci_devices == 0 || !machine.nvidia_gpus.empty()) return std::nullopt;
  return Problem{fmt::format("there is no NVIDIA GPU among the {} on the PCI bus",
                             support::counted(machine.pci_devices, "device")),
                 "to use CUDA, run on a machine that has one"};
}

std::optional<Problem> find_node_fault(const CudaStart& start, const Machine& machine) {
  const bool has_module =
      !machine.nvidia_version.empty() || std::ranges::count(machine.cards, "nvidia", &Card::module) > 0;
  if (!has_module && !machine.nvidia_control) return std::nullopt;
  if (machine.nvidia_control && !is_usable(*machine.nvidia_control)) return forbidden(*machine.nvidia_control);
  if (are_all_forbidden(machine.nvidia_gpus)) return forbidden(machine.nvidia_gpus.front());
  if (machine.nvidia_uvm && !is_usable(*machine.nvidia_uvm)) return forbidden(*machine.nvidia_uvm);

  std::vector<std::string> missing;
  if (!machine.nvidia_control) missing.emplace_back("/dev/nvidiactl");
  if (machine.nvidia_gpus.empty()) missing.emplace_back("/dev/nvidiaN");
  // libcuda makes this node when it starts, so its absence means nothing unless the start broke down.
  if (!machine.nvidia_uvm && start.status != 0 && !start.found_none()) missing.emplace_back("/dev/nvidia-uvm");
  if (missing.empty()) return std::nullopt;
  const std::string names = fmt::format("{}", fmt::join(missing, " or "));
  const std::string module = machine.nvidia_version.empty() ? "nvidia" : "nvidia " + machine.nvidia_version;
  if (machine.is_container) {
    const bool lacks_only_uvm = machine.nvidia_control && !machine.nvidia_gpus.empty();
    return Problem{fmt::format("the host runs the kernel module {}, but this container has no {}", module, names),
                   lacks_only_uvm ? "run `nvidia-modprobe -u -c 0` on the host, and start the container again"  //
                                  : pass_gpus};
  }
  if (start.is_missing) return std::nullopt;
  return Problem{fmt::format("the kernel module {} is loaded, but there is no {}", module, names),
                 "as root, run `nvidia-modprobe -c 0 && nvidia-modprobe -u -c 0`, which makes the nodes"};
}

std::optional<Problem> find_missing_library(const CudaStart& start, const Machine& machine) {
  if (!start.is_missing || machine.nvidia_version.empty()) return std::nullopt;
  Problem problem{
      fmt::format("the kernel module nvidia {} is loaded, but no libcuda.so.1 is on the path", machine.nvidia_version),
      fmt::format("install libcuda of driver {} (libcuda1 on Debian)", machine.nvidia_version)};
  if (machine.libcuda_of_module) {
    problem.advice = fmt::format("put a link libcuda.so.1 to {} on LD_LIBRARY_PATH", *machine.libcuda_of_module);
  } else if (machine.is_container) {
    problem.advice = "start the container with `--gpus all` and NVIDIA_DRIVER_CAPABILITIES=compute,utility";
  }
  return problem;
}

std::optional<Problem> find_mismatch(const CudaStart& start, const Machine& machine) {
  constexpr std::string_view stem = "libcuda.so.";
  const std::string name = std::filesystem::path(start.library).filename();
  const std::string version = name.starts_with(stem) ? name.substr(stem.size()) : "";
  const bool are_both_known = version.find('.') != std::string::npos && !machine.nvidia_version.empty();
  if (!are_both_known || version == machine.nvidia_version) return std::nullopt;
  Problem problem{
      fmt::format("the kernel module nvidia is {}, but {} is {}", machine.nvidia_version, start.library, version),
      fmt::format("install libcuda of driver {}", machine.nvidia_version)};
  if (machine.libcuda_of_module) {
    problem.advice = fmt::format("put a link libcuda.so.1 to {} first on LD_LIBRARY_PATH", *machine.libcuda_of_module);
  } else if (machine.is_container) {
    problem.advice = "remove that library from the image, and let `--gpus all` bring the host's";
  } else if (strverscmp(version.c_str(), machine.nvidia_version.c_str()) > 0) {
    problem.advice = "reboot, so that the module of the updated driver is loaded";
  }
  return problem;
}

// Whether a value's first entry is a device. CUDA stops at the first entry that is none.
bool may_name_device(const std::string& entry, const Machine& machine, std::size_t usable) {
  if (entry.starts_with("MIG-")) return true;
  if (entry.starts_with("GPU-")) {
    const auto is_named = [&](const std::string& uuid) { return uuid.starts_with(entry); };
    const bool are_all_known = usable > 0 && machine.nvidia_uuids.size() >= usable;
    return !are_all_known || std::ranges::any_of(machine.nvidia_uuids, is_named);
  }
  char* end = nullptr;
  const long index = std::strtol(entry.c_str(), &end, 10);
  if (end == entry.c_str() || index < 0) return false;
  return usable == 0 || static_cast<std::size_t>(index) < usable;
}

}  // namespace

std::optional<Problem> find_hiding(const CudaStart& start, const Machine& machine) {
  if (!start.visible) return std::nullopt;
  const std::string entry = start.visible->substr(0, start.visible->find(','));
  const auto usable = static_cast<std::size_t>(std::ranges::count_if(machine.nvidia_gpus, is_usable));
  if (may_name_device(entry, machine, usable)) return std::nullopt;
  std::string cause = fmt::format("CUDA_VISIBLE_DEVICES=\"{}\" hides every NVIDIA GPU", *start.visible);
  if (start.visible->empty()) {
    cause += ", since it is set but empty";
  } else {
    cause += fmt::format(", since \"{}\" names no device", entry);
  }
  if (usable == 0) return Problem{cause, "unset CUDA_VISIBLE_DEVICES"};
  return Problem{fmt::format("{}; this process could use {}", cause, support::counted(usable, "GPU")),
                 fmt::format("unset CUDA_VISIBLE_DEVICES, or set it to {}",
                             usable == 1 ? "0" : fmt::format("numbers from 0 to {}", usable - 1))};
}

std::optional<Problem> find_nvidia_obstacle(const CudaStart& start, const Machine& machine) {
  if (machine.has_gpu_off_bus) return std::nullopt;
  if (auto fault = find_card_fault(machine)) return fault;
  const bool driver_says_mismatch = start.status == driver_mismatch || start.status == compat_not_supported;
  if (auto fault = driver_says_mismatch ? find_mismatch(start, machine) : std::nullopt) return fault;
  if (auto fault = find_node_fault(start, machine)) return fault;
  if (auto fault = find_missing_library(start, machine)) return fault;
  // A libcuda for forward compatibility differs from the module by design, and gets as far as counting devices.
  return start.found_none() ? std::nullopt : find_mismatch(start, machine);
}

std::vector<Problem> find_render_obstacles(const Machine& machine) {
  std::vector<Problem> problems;
  const Card* driven = nullptr;
  for (const Card& card : machine.cards) {
    if (card.vendor == Vendor::nvidia) continue;
    if (!card.module.empty()) {
      driven = &card;
      continue;
    }
    problems.push_back({fmt::format("no kernel module holds {}", card.description),
                        fmt::format("load {}; `dmesg` says why, if it refuses the card",
                                    card.vendor == Vendor::amd ? "amdgpu" : "i915 or xe")});
  }
  if (driven == nullptr) return problems;
  const bool has_amdgpu = std::ranges::count(machine.cards, "amdgpu", &Card::module) > 0;
  if (are_all_forbidden(machine.render_nodes)) {
    problems.push_back(forbidden(machine.render_nodes.front()));
  } else if (machine.render_nodes.empty()) {
    problems.push_back({fmt::format("the kernel module {} holds {}, but {} no /dev/dri/renderD*", driven->module,
                                    driven->description, machine.is_container ? "this container has" : "there is"),
                        machine.is_container ? fmt::format("start the container with `--device /dev/dri{}`",
                                                           has_amdgpu ? " --device /dev/kfd" : "")
                                             : "see what `dmesg` says of that module"});
  } else if (has_amdgpu && machine.kfd && !is_usable(*machine.kfd)) {
    problems.push_back(forbidden(*machine.kfd));
  } else if (has_amdgpu && !machine.kfd && machine.is_container) {
    problems.push_back({"this container has no /dev/kfd, which ROCm needs", "start it with `--device /dev/kfd`"});
  }
  return problems;
}

}  // namespace gpuassay::diagnosis
