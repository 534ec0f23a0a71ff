#pragma once

namespace gpuassay::support {

/// From now on SIGINT, SIGTERM and SIGHUP ask the run to end, and a closed pipe does not end the process.
void catch_interruptions();

/// Whether one of those signals has come.
bool is_interrupted();

}  // namespace gpuassay::support
