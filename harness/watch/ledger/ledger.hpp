#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "ledger/tables.hpp"
#include "support/memory_file.hpp"

namespace gpuassay::watch {

/// The variable that gives the hooks the ledger's address.
inline constexpr const char* ledger_variable = "GPUASSAY_WATCH_LEDGER";

/// One process's view of the tables that it shares with others. Any thread may call it.
class Ledger {
 public:
  /// The size and the free room of a device, as the budgets make them.
  struct Room {
    std::uint64_t total_bytes;
    std::uint64_t free_bytes;
  };

  /// Makes a new ledger.
  explicit Ledger(const Settings& settings);
  /// Opens the ledger at this address. Throws std::runtime_error if there is none.
  explicit Ledger(const std::string& address);

  const std::string& address() const { return address_; }
  const Settings& settings() const;

  // For the hooks.

  /// Records that a hook has started, or the problem that kept it from starting.
  void announce(Api api, std::string_view problem);
  /// Records why memory may have gone uncounted.
  void note_gap(std::string_view reason);
  /// The index of a device. Nothing if there is no room for it.
  std::optional<std::uint8_t> device(std::string_view identity, std::string_view name, std::uint64_t real_bytes);
  Room room(std::optional<std::uint8_t> device, std::uint16_t account, Room real);
  /// Asks for memory, which a deferred request takes only at its `use`. Nothing if it is refused.
  std::optional<Ticket> request(std::optional<std::uint8_t> device, std::uint16_t account, Kind kind,
                                std::uint64_t bytes, bool deferred);
  /// Counts memory that the driver keeps for reuse, as far as the budgets have room: a device that small would not
  /// have kept more. It is no allocation, and is never refused.
  Ticket count_idle(std::optional<std::uint8_t> device, std::uint16_t account, Kind kind, std::uint64_t bytes);
  /// The driver has made the allocation, with this size.
  void grant(Ticket ticket, std::uint64_t bytes);
  /// Whether there is memory behind the allocation, which is found now if it was deferred. A refusal is final,
  /// as it is on a lazy driver that gives up.
  bool use(Ticket ticket);
  /// The driver had no memory for the allocation.
  void record_shortage(Ticket ticket);
  /// The driver had no memory for a call, and does not say how much it wanted.
  void record_unspecified_shortage(std::optional<std::uint8_t> device, std::uint16_t account);
  /// The program has released the allocation, but it is live until its `release`.
  void leave_to_driver(Ticket ticket);
  void release(Ticket ticket);
  /// These went with their context, and were never released.
  void abandon(std::span<const Ticket> tickets);
  /// In the child of a fork: its parent's allocations are not its own.
  void forget_parent();

  // For tests that are measured one by one.

  /// A new account. Nothing if there is no room for it.
  std::optional<std::uint16_t> open_account();
  /// Restarts the account's figures, and gives a number that the allocations made from now on carry.
  std::uint32_t mark(std::uint16_t account);
  void set_budget(std::uint16_t account, std::uint64_t bytes);
  Account figures(std::uint16_t account);

  // For the watcher, which does not wait for long on a process that was stopped in the middle of a change.

  /// Takes back the memory of processes that have ended.
  void tidy();
  /// The announcements since the last call.
  std::vector<Announcement> take_announcements();
  Reading read();

 private:
  struct Pages;
  class Lock;
  struct Unmap {
    void operator()(Pages* pages) const;
  };

  void map(const support::MemoryFile& file);
  double now() const;
  bool join();
  void retire_ended();
  Tables::Slot* find_own(Ticket ticket);
  Room within_budgets(std::optional<std::uint8_t> device, std::uint16_t account, Room real);
  bool reserve(Tables::Slot& slot);
  void commit(Tables::Slot& slot);

  std::string address_;
  std::optional<support::MemoryFile> created_;
  /// Holds a lock on this process's byte of the file. However the process ends, the kernel drops it, and so tells
  /// the others.
  std::optional<support::MemoryFile> presence_;
  std::optional<std::uint16_t> process_;
  std::uint64_t announcements_taken_ = 0;
  std::unique_ptr<Pages, Unmap> pages_;
};

}  // namespace gpuassay::watch
