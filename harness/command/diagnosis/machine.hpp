#pragma once

// What /dev, /proc and /sys show of the GPUs, without asking any driver.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace gpuassay::diagnosis {

enum class Vendor : std::uint8_t { nvidia, amd, intel };

/// A GPU on the PCI bus. A container sees its host's.
struct Card {
  Vendor vendor;
  std::string description;  ///< Such as "the NVIDIA GPU at PCI 0000:01:00.0".
  std::string module;       ///< The kernel driver that holds it, if one does.
};

/// A file in /dev.
struct Node {
  std::string path;
  int refusal = 0;  ///< The errno that keeps this process from reading and writing it.
  unsigned mode = 0;
  std::string group = {};
};

struct Machine {
  /// Looks under `root`, which is "/" except in tests.
  explicit Machine(const std::filesystem::path& root);

  bool is_container = false;
  bool has_gpu_off_bus = false;  ///< WSL and Jetson reach a GPU without the usual module and nodes.
  std::size_t pci_devices = 0;
  std::vector<Card> cards;

  std::string nvidia_version;                    ///< That of the kernel module, if it is loaded.
  std::vector<std::string> nvidia_uuids;         ///< Those that the module shows.
  std::optional<std::string> libcuda_of_module;  ///< An installed libcuda of the module's version.

  std::optional<Node> nvidia_control;
  std::optional<Node> nvidia_uvm;
  std::vector<Node> nvidia_gpus;
  std::vector<Node> render_nodes;  ///< /dev/dri/renderD*.
  std::optional<Node> kfd;
};

}  // namespace gpuassay::diagnosis
