#pragma once

// The program's buffers, images and shared virtual memory.

#include "hooks/recorder/allocations.hpp"
#include "hooks/recorder/opencl/layer.hpp"

namespace gpuassay::recorder {

/// A memory object, or shared virtual memory from some address on.
struct View {
  std::shared_ptr<Allocation> allocation;
  Range range;
  cl_mem object = nullptr;
  cl_mem_flags flags = 0;
  bool is_image = false;
  std::shared_ptr<const View> parent = {};
};

/// Null if it is unknown or released. The mutex must be held for these three.
std::shared_ptr<const View> find_view(cl_mem object);
std::shared_ptr<const View> find_shared(const void* address);
Intervals shared_addresses();

bool was_released(cl_mem object);
void forget_shared(const void* address);
/// Explains a call that had no memory for so many bytes. `is_counted` says that they are among the program's already.
void explain_shortage(cl_device_id device, std::uint64_t asked, bool is_counted);

}  // namespace gpuassay::recorder
