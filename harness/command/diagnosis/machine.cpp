#include "diagnosis/machine.hpp"

#include <fmt/core.h>
#include <glob.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>

namespace gpuassay::diagnosis {
namespace {

namespace fs = std::filesystem;

struct KnownVendor {
  Vendor vendor;
  std::string_view id;
  std::string_view name;
};

constexpr auto known_vendors = std::to_array<KnownVendor>(
    {{Vendor::nvidia, "0x10de", "NVIDIA"}, {Vendor::amd, "0x1002", "AMD"}, {Vendor::intel, "0x8086", "Intel"}});

std::vector<fs::path> matches(const fs::path& pattern) {
  glob_t found{};
  std::vector<fs::path> paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

// The file's first word that `is_wanted`, or nothing.
template <class Predicate>
std::string find_word(const fs::path& file, Predicate is_wanted) {
  std::ifstream words(file);
  for (std::string word; words >> word;) {
    if (is_wanted(word)) return word;
  }
  return "";
}

std::string first_word(const fs::path& file) {
  return find_word(file, [](const std::string&) { return true; });
}

bool is_version(const std::string& word) {
  return word.find('.') != std::string::npos && word.find_first_not_of("0123456789.") == std::string::npos;
}

bool is_uuid(const std::string& word) {
  // The module shows question marks for a card that it has not started yet.
  return word.starts_with("GPU-") && word.find('?') == std::string::npos;
}

std::optional<Card> read_card(const fs::path& device) {
  // AMD's Instinct cards are accelerators, and so are Intel's NPUs, which are no GPUs.
  const auto* known = std::ranges::find(known_vendors, first_word(device / "vendor"), &KnownVendor::id);
  if (known == known_vendors.end()) return std::nullopt;
  const std::string pci_class = first_word(device / "class");
  const bool is_gpu = pci_class.starts_with("0x03") || (pci_class.starts_with("0x12") && known->vendor == Vendor::amd);
  if (!is_gpu) return std::nullopt;
  std::error_code error;
  return Card{known->vendor, fmt::format("the {} GPU at PCI {}", known->name, device.filename().string()),
              fs::read_symlink(device / "driver", error).filename()};
}

// Opening a node may start its card. `access` does not, and also heeds a control group's list of devices.
std::optional<Node> read_node(const fs::path& root, const fs::path& file) {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) return std::nullopt;
  const int refusal = access(file.c_str(), R_OK | W_OK) == 0 ? 0 : errno;
  const group* owners = getgrgid(status.st_gid);
  return Node{"/" / file.lexically_relative(root), refusal, status.st_mode & ACCESSPERMS,
              owners != nullptr ? owners->gr_name : std::to_string(status.st_gid)};
}

std::vector<Node> read_nodes(const fs::path& root, const char* pattern) {
  std::vector<Node> nodes;
  for (const fs::path& file : matches(root / pattern)) {
    if (const auto node = read_node(root, file)) nodes.push_back(*node);
  }
  return nodes;
}

std::optional<std::string> find_libcuda(const fs::path& root, const std::string& version) {
  for (const char* folder : {"usr/lib", "usr/lib64", "usr/lib/*", "usr/lib/*/nvidia/*", "usr/local/nvidia/lib64"}) {
    const std::vector<fs::path> found = matches(root / folder / ("libcuda.so." + version));
    if (!found.empty()) return "/" / found.front().lexically_relative(root);
  }
  return std::nullopt;
}

}  // namespace

Machine::Machine(const fs::path& root)
    : nvidia_version(find_word(root / "proc/driver/nvidia/version", is_version)),
      nvidia_control(read_node(root, root / "dev/nvidiactl")),
      nvidia_uvm(read_node(root, root / "dev/nvidia-uvm")),
      nvidia_gpus(read_nodes(root, "dev/nvidia[0-9]*")),
      render_nodes(read_nodes(root, "dev/dri/renderD*")),
      kfd(read_node(root, root / "dev/kfd")) {
  const auto has = [&](const char* pattern) { return !matches(root / pattern).empty(); };
  is_container = std::ranges::any_of(std::array{".dockerenv", "run/.containerenv", "run/systemd/container",
                                                ".singularity.d", "var/run/secrets/kubernetes.io"},
                                     has);
  has_gpu_off_bus = std::ranges::any_of(std::array{"dev/dxg", "dev/nvmap"}, has);
  for (const fs::path& device : matches(root / "sys/bus/pci/devices/*")) {
    ++pci_devices;
    if (const auto card = read_card(device)) cards.push_back(*card);
  }
  if (nvidia_version.empty()) nvidia_version = first_word(root / "sys/module/nvidia/version");
  if (!nvidia_version.empty()) libcuda_of_module = find_libcuda(root, nvidia_version);
  for (const fs::path& file : matches(root / "proc/driver/nvidia/gpus/*/information")) {
    if (const std::string uuid = find_word(file, is_uuid); !uuid.empty()) nvidia_uuids.push_back(uuid);
  }
}

}  // namespace gpuassay::diagnosis
