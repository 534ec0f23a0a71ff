#pragma once

// This process's one link to the ledger, which both hooks and the Python package share.

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "ledger/ledger.hpp"

#pragma GCC visibility push(default)
namespace gpuassay::watch::client {

/// An index in the ledger, if it had room for the device.
using DeviceIndex = std::optional<std::uint8_t>;

/// Opens the ledger that the environment names. If this is false, nothing else here may be called.
bool connect();
/// Records that a hook has started, or the problem that kept it from starting.
void announce(Api api, std::string_view problem = {});
/// Records why memory may have gone uncounted.
void note_gap(std::string_view reason);
bool is_lazy();
DeviceIndex device(std::string_view identity, std::string_view name, std::uint64_t real_bytes);
/// A device's size and free room, as the budgets make them.
Ledger::Room room(DeviceIndex device, Ledger::Room real);

/// The driver had no memory for a call, and does not say how much it wanted.
void record_unspecified_shortage(DeviceIndex device);

/// An entry in the ledger, which ends when this does.
class Claim {
 public:
  Claim() = default;
  Claim(Claim&& other) noexcept { std::swap(ticket_, other.ticket_); }
  Claim& operator=(Claim&& other) noexcept {
    std::swap(ticket_, other.ticket_);
    return *this;
  }
  ~Claim();

  /// Asks for memory, before the driver is asked. A deferred claim takes it at its `use`. Nothing if it is refused.
  static std::optional<Claim> make(DeviceIndex device, Kind kind, std::uint64_t bytes, bool deferred = false);
  /// Counts memory that the driver keeps for reuse, as far as the budgets have room.
  static Claim idle(DeviceIndex device, Kind kind, std::uint64_t bytes);
  /// Ends claims whose memory went with its context, and so was never released.
  static void abandon(std::vector<Claim> claims);

  /// The driver has made the allocation, with this size.
  void grant(std::uint64_t bytes) const;
  /// Whether there is memory behind it, which is found now if it was deferred.
  bool use() const;
  /// The driver had no memory for it.
  void record_shortage() const;
  /// The program has released it, so it is no leak. The driver holds it for as long as this lasts.
  void leave_to_driver() const;

 private:
  Ticket ticket_;
};

}  // namespace gpuassay::watch::client
#pragma GCC visibility pop
