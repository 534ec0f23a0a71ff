#pragma once

// Copies of a launch's memory from before and after it. They are commands of the program's own queue, and the host
// never waits for them before the program does, so recording changes no order. What the
// program does once the launch has ended must also follow the last copy, its tail.

#include "hooks/recorder/opencl/commands.hpp"

namespace gpuassay::recorder {

using Event = std::shared_ptr<_cl_event>;

class Copies {
 public:
  /// `views` are the memory objects of the capture's regions. Gives the capture its block, and queues the first copies.
  /// Throws std::runtime_error, which says why it cannot.
  Copies(cl_command_queue queue, Capture& capture, std::vector<std::shared_ptr<const View>> views, const Waits& waits);
  Copies(const Copies&) = delete;
  Copies& operator=(const Copies&) = delete;
  ~Copies();

  /// The launch must wait for this, which follows all that it was to wait for.
  const cl_event* ready() const { return &ready_; }
  /// Queues the other copies, after the launch of this event. If the driver refuses one, the launch has no result.
  void finish(cl_event launch, bool is_programs);
  /// The driver refused the launch.
  void abandon();

 private:
  void copy_all(bool is_after, cl_uint count, const cl_event* list);
  void copy(const View& view, const Region& region, char* to, cl_uint count, const cl_event* list);
  void follow(cl_int status);

  cl_command_queue queue_;
  const Capture& capture_;
  std::vector<std::shared_ptr<const View>> views_;
  Block block_;
  cl_event made_ = nullptr;
  cl_event ready_ = nullptr;
  Event last_;
  cl_event launch_ = nullptr;
};

/// The last copy that follows the launch of an event, if it may still be pending.
Event find_tail(cl_event event);
/// The driver has given out this handle anew.
void forget_tail(cl_event event);
bool has_stopped(cl_event event);
void drop_finished_copies();

}  // namespace gpuassay::recorder
