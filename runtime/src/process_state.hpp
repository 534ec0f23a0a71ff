#pragma once

// The two moments when a driver must not be called: in a forked child, and while the process exits.

#include <memory>

namespace gpuassay::backend {
class Stream;
}

namespace gpuassay::detail {

/// Starts watching for fork and exit. Called once a driver has started, so that our exit handler runs before
/// the driver's own.
void note_driver_loaded();

/// False when destructors must leave the driver's objects to the operating system.
bool may_call_driver() noexcept;

/// Throws an Error that names the reason, unless drivers may be called.
void require_driver_access();

/// Has the stream's work finished before exit tears down the driver that runs it.
void finish_at_exit(const std::shared_ptr<backend::Stream>& stream);

}  // namespace gpuassay::detail
