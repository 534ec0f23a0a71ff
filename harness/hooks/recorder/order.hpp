#pragma once

// Which commands the specification puts before which, whatever a driver happens to do.

#include <algorithm>
#include <set>
#include <span>
#include <unordered_map>

#include "hooks/recorder/recorder.hpp"

namespace gpuassay::recorder {

/// A queue, a stream or an event.
using Handle = const void*;

/// Commands lie on lanes, on each of which one follows another. A vector clock says how far along each lane are the
/// commands that come before something. What any thread has seen end comes before all that follows, since how threads
/// wait for each other is not seen.
class Order {
 public:
  struct Moment {
    std::uint64_t lane;
    std::uint64_t tick;
  };
  using Clock = std::map<std::uint64_t, std::uint64_t>;

  /// What a command does to a queue that is out of order.
  enum class Role : std::uint8_t { work, marker, barrier };

  struct Command {
    Moment moment;
    Clock clock;    ///< It and all before it.
    bool is_gated;  ///< It waits for a user event, so the host may yet put anything before it.
  };

  Command add(Handle queue, bool is_in_order, Role role, std::span<const Handle> waits);
  void name(Handle event, const Clock& clock);
  void add_user_event(Handle event);

  Clock clock_of(Handle event) const;
  Clock backlog_of(Handle queue) const;
  /// Whether a command would wait for a user event that is not complete.
  bool is_gated(Handle queue, std::span<const Handle> waits) const;
  /// The host knows that these commands have ended.
  void end(const Clock& clock);
  void end_all() { lanes_.clear(); }

  bool has_ended(Moment moment) const;
  bool is_idle() const { return lanes_.empty(); }
  static bool is_before(Moment moment, const Clock& clock);

  bool has_unseen_commands = false;

 private:
  /// One is forgotten once all its commands have ended.
  struct Lane {
    std::uint64_t last = 0;
    std::uint64_t ended = 0;
    bool is_users = false;
  };
  struct Queue {
    Clock floor;  ///< What each new command follows.
    Clock all;
  };

  void join(Clock& clock, const Clock& other) const;

  std::uint64_t lane_count_ = 0;
  std::unordered_map<std::uint64_t, Lane> lanes_;
  std::unordered_map<Handle, Queue> queues_;
  std::unordered_map<Handle, Clock> events_;
  std::size_t most_events_ = 0;
};

}  // namespace gpuassay::recorder
