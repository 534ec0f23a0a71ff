#pragma once

// The program's buffers, images and shared virtual memory.

#include <deque>

#include "hooks/recorder/opencl/order.hpp"

namespace gpuassay::recorder {

struct Allocation {
  /// A command that the host has not seen end.
  struct Pending {
    Order::Moment moment;
    cl_command_queue queue;
    Use use;
  };

  Key key = board().new_key();
  std::uint64_t bytes = 0;
  char* shared = nullptr;  ///< The address of shared virtual memory.
  Intervals written = {};  ///< This and the next are as in a Region.
  std::uint64_t uses = 0;
  Key recorded_kernel = 0;  ///< Of the last recorded launch that had it.
  bool is_hosts = false;    ///< The host can read it with no command.
  std::deque<Pending> pending = {};
  std::map<const void*, Range> written_maps = {};
};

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
