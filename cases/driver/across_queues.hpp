#pragma once

// The two halves of driver/events_order_queues. Each holds a copy back on one queue, while a second queue, which
// waits for that by an event, reads `to` into `got`.

#include "raw/driver.hpp"

namespace gpuassay::cases {

void copy_across_opencl_queues(raw::Driver& driver, const raw::Object& to, const raw::Object& from, HostArray& got);
void copy_across_cuda_streams(raw::Driver& driver, const raw::Object& to, const raw::Object& from, HostArray& got);

}  // namespace gpuassay::cases
