#pragma once

// What has written an allocation, and which commands may still be using it.

#include <deque>

#include "hooks/recorder/order.hpp"

namespace gpuassay::recorder {

struct Allocation {
  /// A command that the host has not seen end.
  struct Pending {
    Order::Moment moment;
    Handle queue;
    Use use;
  };

  Key key = board().new_key();
  Range range = {};        ///< From 0 for OpenCL, and its addresses for CUDA.
  char* shared = nullptr;  ///< The address of shared virtual memory.
  Intervals written = {};  ///< This and the next are as in a Region.
  std::uint64_t uses = 0;
  Key recorded_kernel = 0;  ///< Of the last recorded launch that had it.
  bool is_hosts = false;    ///< The host can read it with no command.
  std::deque<Pending> pending = {};
  std::map<const void*, Range> written_maps = {};
};

struct Touch {
  std::shared_ptr<Allocation> allocation;
  Use use;
  bool is_exact = true;  ///< Otherwise it touches only some of its range.
};

/// The mutex must be held for these two.
void note_touches(Handle queue, const std::vector<Touch>& touches, const Order::Command& command);
/// A launch could write it.
void count_use(Allocation& allocation, Key kernel, bool is_recorded);

}  // namespace gpuassay::recorder
