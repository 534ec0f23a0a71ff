#pragma once

#include <CL/cl.h>

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "hooks/client.hpp"

namespace gpuassay::watch {

/// The queues that may have unfinished commands, and the released memory that those may use. Any thread may call it.
///
/// A driver tells when it frees an object, but PoCL and NVIDIA's do so a moment after the program has seen the last
/// command finish. So a hold also ends once the program has seen all earlier commands of its context finish, and a
/// program that waits before it releases has the same figures on every run.
class OpenClQueues {
 public:
  /// Orders commands, waits and releases.
  using Tick = std::uintptr_t;
  struct Command {
    cl_command_queue queue;
    cl_context context;
    Tick started;      ///< `now()` before the call that queued it.
    cl_event event;    ///< The program's, or null.
    bool is_in_order;  ///< Its end implies that of all before it.
    bool has_ended;
  };

  Tick now() const { return clock_; }
  void add(const Command& command);
  /// The commands that the queue had at this time have ended.
  void finish(cl_command_queue queue, Tick time);
  /// The event's command has ended.
  void finish(cl_event event);
  /// The program can queue commands past the layer, so only the driver can end a hold.
  void expect_unseen_commands() { has_unseen_commands_ = true; }

  /// Keeps released memory live while queued commands may use it. Gives the hold, or null if there are none.
  void* hold(cl_context context, std::shared_ptr<client::Claim> claim);
  /// The driver has freed the memory. Harmless if the hold has ended already.
  void end_hold(void* hold);

  /// Held across a fork, so that the child does not inherit it locked.
  std::mutex& mutex() { return mutex_; }

 private:
  /// An event whose end is also that of all the queue's commands up to a time.
  struct Milestone {
    cl_event event;
    Tick time;
  };
  struct Backlog {
    cl_context context = nullptr;
    Tick oldest = 0;  ///< No command before this is unfinished.
    Tick newest = 0;
    std::deque<Milestone> milestones = {};  ///< The latest.
  };
  struct Hold {
    cl_context context;
    std::shared_ptr<client::Claim> claim;
  };

  bool may_be_in_use(cl_context context, Tick released) const;
  void end_commands(cl_command_queue queue, Tick time);

  std::mutex mutex_;
  std::atomic<Tick> clock_ = 0;
  std::atomic<bool> has_unseen_commands_ = false;
  std::unordered_map<cl_command_queue, Backlog> backlogs_;
  std::map<Tick, Hold> holds_;
};

/// The process's own. They are never destroyed, since drivers free memory while a program exits.
inline OpenClQueues& queues() {
  static auto& all = *new OpenClQueues;
  return all;
}

}  // namespace gpuassay::watch
