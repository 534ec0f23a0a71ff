#pragma once

// Every workaround for a driver's own defect is chosen here. The driver/* cases still show the defects.

#include <cstddef>

#include "gpuassay/device.hpp"

namespace gpuassay::opencl {

/// The workarounds that the backend carries out. Others only withdraw a capability from DeviceInfo.
struct Quirks {
  bool aborts_without_memory = false;  ///< So the host is asked for the address space first.
  bool prints_warning_counts = false;  ///< So warnings are turned off until the log is asked for.
  bool keeps_warning_flags = false;    ///< So that is done by a pragma, since `-w` would hold for later builds.
  bool ignores_line_marks = false;     ///< So the places in a build's log are worked out from `#line` here.
  bool unpadded_structs = false;       ///< So a refused struct is offered again, a byte shorter each time.
  bool finish_skips_flushed = false;   ///< So the runtime waits for a marker instead.
  bool races_on_sub_buffers = false;   ///< So those of a launch are released only when it has been waited for.
};

/// Withdraws what this driver gets wrong, and names each quirk in `device.quirks`.
Quirks apply_quirks(DeviceInfo& device);

/// PoCL hides its device when it cannot write its cache. Unless the user chose that folder, this gives it a
/// temporary one. It must come before the first OpenCL call.
void prepare_drivers();

/// Whether the host could give a CPU driver this much memory now.
bool host_has_room(std::size_t bytes);

}  // namespace gpuassay::opencl
