#pragma once

// The bookkeeping: the layout of the shared memory, and each change to it. Callers hold the ledger's lock.
// Its size follows the most allocations that were live at once, and never the number that were made.

#include <span>

#include "ledger/records.hpp"

namespace gpuassay::watch {

/// Names an allocation. Once that has ended, the ticket is harmless.
struct Ticket {
  std::uint32_t slot = 0;  ///< 0 is no allocation.
  std::uint64_t number = 0;
};

struct Request {
  std::uint16_t process;
  std::uint16_t account;
  std::uint8_t device;
  Kind kind;
  std::uint64_t bytes;
};

struct Tables {
  enum class State : std::uint8_t {
    unused,
    reserved,  ///< Within the budget, and being asked of the driver.
    deferred,  ///< Made lazily, and not used yet.
    refused,   ///< It never gets memory, though a lazy program may still hold it.
    live,
    remembered  ///< Ended, but kept for as long as the peak at which it was live is the highest.
  };

  struct Slot {
    Allocation allocation;
    std::uint64_t event;  ///< When it became live; if remembered, when its peak came.
    std::uint32_t next;
    std::uint16_t process;
    std::uint16_t account;
    State state;
    bool is_driver_held;  ///< The program has released it, or never had it. So it is no leak.
  };

  struct Process {
    bool running;
    std::int32_t pid;
    Text<16> program;
    std::uint64_t held;          ///< Its slots.
    std::uint64_t last_failure;  ///< The allocation's number, until another one succeeds.
  };

  Totals totals;
  std::uint64_t events;
  std::uint64_t peak_event;
  std::uint32_t marks;
  std::uint32_t first_unused;
  std::uint32_t first_remembered;
  std::uint32_t last_remembered;
  std::uint64_t announced;
  std::array<Announcement, 4096> announcements;  ///< A ring.
  List<Process, 4096> processes;
  List<Account, 16384> accounts;           ///< The first is for processes that have none of their own.
  List<Slot, std::size_t{1} << 22> slots;  ///< The first is never used.

  /// The slot of an allocation that has not ended, or null.
  Slot* find(Ticket ticket);
  /// Whether the budgets have room for the allocation.
  bool fits(std::uint8_t device, std::uint16_t account, std::uint64_t bytes) const;
  /// Whether this much more would set a new peak of any kind.
  bool would_peak(const Slot& slot) const;

  /// Numbers a request and makes its slot, which is deferred. No ticket if there is no room.
  Ticket open(const Request& request, double seconds);
  /// Makes a deferred slot reserved, or else refused.
  bool reserve(Slot& slot, double seconds);
  /// The driver has made the allocation, with this size.
  void grant(Slot& slot, std::uint64_t bytes);
  /// Makes a reserved slot live.
  void commit(Slot& slot, double seconds);
  void record_failure(const Slot& slot, Cause cause, double seconds);
  /// The program has tried once more to use a refused slot.
  void record_retry(const Slot& slot);
  /// The program has released a slot, whose memory the driver still holds.
  void leave_to_driver(Slot& slot);
  void close(Slot& slot, double seconds);
  /// Closes slots whose memory went with their context or process, and counts them as leaked.
  void abandon(std::span<Slot* const> abandoned, double seconds);
  /// Abandons all that a process which has ended still held.
  void retire(std::uint16_t process, double seconds);
  /// Works out the sums and lists again from the slots, after a process died in the middle of a change.
  void repair();
  Reading read(double seconds) const;

 private:
  bool is_at_peak(const Slot& slot) const;
  void add_claim(const Slot& slot, std::uint64_t bytes);
  void add_live(const Slot& slot, std::uint64_t bytes);
  void shelve(Slot& slot);
  Failure* last_failure(const Slot& slot);
};

}  // namespace gpuassay::watch
