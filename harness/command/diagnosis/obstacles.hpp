#pragma once

// What stands between a process and a GPU: one cause and one remedy for each thing that a `Machine` shows.

#include <optional>
#include <string>
#include <vector>

#include "diagnosis/machine.hpp"
#include "record/protocol.hpp"

namespace gpuassay::diagnosis {

/// How far CUDA came in a process that it gave no device.
struct CudaStart {
  std::string library = {};                 ///< The real path of the libcuda that loaded, if one did.
  bool is_missing = false;                  ///< There is no libcuda on the path.
  int status = 0;                           ///< What cuInit returned, if it was called.
  std::optional<std::string> visible = {};  ///< CUDA_VISIBLE_DEVICES, if it is set.

  /// Whether the driver works, as far as its status says, but has no device to give.
  bool found_none() const { return status == 100 || status == 101; }  // NO_DEVICE and INVALID_DEVICE.
};

/// CUDA_VISIBLE_DEVICES, if it leaves no device.
std::optional<protocol::Problem> find_hiding(const CudaStart& start, const Machine& machine);

/// The lowest fault among the card, the kernel module, the device nodes and libcuda.
std::optional<protocol::Problem> find_nvidia_obstacle(const CudaStart& start, const Machine& machine);

/// The same for each of AMD's and Intel's cards, up to the device nodes.
std::vector<protocol::Problem> find_render_obstacles(const Machine& machine);

}  // namespace gpuassay::diagnosis
