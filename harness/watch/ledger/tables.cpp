#include "ledger/tables.hpp"

namespace gpuassay::watch {
namespace {

using Slot = Tables::Slot;
using State = Tables::State;

constexpr std::size_t most_groups_at_peak = 128;

bool is_open(const Slot& slot) {
  return slot.state != State::unused && slot.state != State::remembered;
}

bool has_claim(const Slot& slot) {
  return slot.state == State::reserved || slot.state == State::live;
}

// Whether the program has an allocation that it ought to release.
bool is_held(const Slot& slot) {
  return !slot.is_driver_held && (slot.state == State::live || slot.state == State::deferred);
}

// Whether a request could be a second attempt at an earlier one. Another test's is not.
bool repeats(const Allocation& later, const Allocation& failed) {
  return later.bytes == failed.bytes && later.kind == failed.kind && later.mark == failed.mark &&
         later.seconds >= failed.seconds;
}

bool has_room(std::uint64_t budget, std::uint64_t claimed, std::uint64_t bytes) {
  return budget == 0 || (claimed <= budget && bytes <= budget - claimed);
}

void add_leaks(Totals& totals, std::vector<Group> leaks) {
  for (const Group& leak : leaks) {
    totals.leaked_bytes += leak.total_bytes();
    totals.leaked_allocations += leak.count;
  }
  leaks.insert(leaks.end(), totals.leaks.begin(), totals.leaks.end());
  merge_groups(leaks, decltype(totals.leaks)::room);
  totals.leaks.assign(leaks);
}

// A size that has once been pushed out is never let in again, so the counts are exact.
void note_size(List<Group, 16>& largest, const Allocation& allocation) {
  Group* smallest = largest.begin();
  for (Group& group : largest) {
    const Allocation& first = group.first;
    if (first.bytes == allocation.bytes && first.kind == allocation.kind && first.device == allocation.device) {
      ++group.count;
      return;
    }
    if (first.bytes < smallest->first.bytes) smallest = &group;
  }
  if (!largest.is_full()) {
    largest.add({allocation, 1});
  } else if (allocation.bytes > smallest->first.bytes) {
    *smallest = {allocation, 1};
  }
}

}  // namespace

Slot* Tables::find(Ticket ticket) {
  Slot& slot = slots.items[ticket.slot];
  return is_open(slot) && slot.allocation.number == ticket.number ? &slot : nullptr;
}

bool Tables::fits(std::uint8_t device, std::uint16_t account, std::uint64_t bytes) const {
  return has_room(totals.settings.budget, totals.devices.items[device].claimed_bytes, bytes) &&
         has_room(accounts.items[account].budget, accounts.items[account].claimed_bytes, bytes);
}

bool Tables::would_peak(const Slot& slot) const {
  const auto passes = [&](const auto& sums) { return sums.live_bytes + slot.allocation.bytes > sums.peak_bytes; };
  return passes(totals) || passes(totals.devices.items[slot.allocation.device]) || passes(accounts.items[slot.account]);
}

Ticket Tables::open(const Request& request, double seconds) {
  if (first_unused == 0 && slots.is_full()) {
    ++totals.untracked_allocations;
    return {};
  }
  const auto index = static_cast<std::uint32_t>(first_unused != 0 ? first_unused : slots.count++);
  Slot& slot = slots.items[index];
  if (first_unused != 0) first_unused = slot.next;
  Process& process = processes.items[request.process];
  if (!is_idle(request.kind)) ++totals.requests;
  slot = {.allocation = {totals.requests, request.bytes, seconds, process.program, process.pid,
                         accounts.items[request.account].mark, request.device, request.kind},
          .event = 0,
          .next = 0,
          .process = request.process,
          .account = request.account,
          .state = State::deferred,
          .is_driver_held = is_idle(request.kind)};
  ++process.held;
  return {index, slot.allocation.number};
}

bool Tables::reserve(Slot& slot, double seconds) {
  const Allocation& allocation = slot.allocation;
  const std::uint64_t fail_from = totals.settings.fail_from;
  const bool injected = fail_from != 0 && allocation.number >= fail_from && !is_idle(allocation.kind);
  if (injected || !fits(allocation.device, slot.account, allocation.bytes)) {
    record_failure(slot, injected ? Cause::injected : Cause::budget, seconds);
    slot.state = State::refused;
    return false;
  }
  slot.state = State::reserved;
  add_claim(slot, allocation.bytes);
  return true;
}

void Tables::grant(Slot& slot, std::uint64_t bytes) {
  if (slot.state == State::reserved) add_claim(slot, bytes - slot.allocation.bytes);
  slot.allocation.bytes = bytes;
  ++totals.allocations;
  ++accounts.items[slot.account].allocations;
  totals.allocated_bytes += bytes;
  note_size(totals.largest, slot.allocation);
}

void Tables::commit(Slot& slot, double seconds) {
  Device& device = totals.devices.items[slot.allocation.device];
  if (Failure* failure = last_failure(slot); failure != nullptr && repeats(slot.allocation, failure->allocation)) {
    failure->recovered = true;
    failure->note_retry(device);
  }
  if (!is_idle(slot.allocation.kind)) processes.items[slot.process].last_failure = 0;

  slot.event = ++events;
  slot.state = State::live;
  add_live(slot, slot.allocation.bytes);
  Account& account = accounts.items[slot.account];
  account.peak_bytes = std::max(account.peak_bytes, account.live_bytes);
  device.peak_bytes = std::max(device.peak_bytes, device.live_bytes);
  totals.timeline.record(seconds, totals.live_bytes);
  if (totals.live_bytes <= totals.peak_bytes) return;

  totals.peak_bytes = totals.live_bytes;
  totals.peak_seconds = seconds;
  totals.driver_held_at_peak_bytes = totals.driver_held_bytes;
  peak_event = events;
  if (first_remembered == 0) return;
  slots.items[last_remembered].next = first_unused;
  first_unused = first_remembered;
  first_remembered = 0;
}

Failure* Tables::last_failure(const Slot& slot) {
  const std::uint64_t number = processes.items[slot.process].last_failure;
  if (number == 0) return nullptr;
  Failure* found = nullptr;
  for (Failure& failure : totals.failures) {
    if (failure.allocation.number == number) found = &failure;
  }
  return found;
}

void Tables::record_failure(const Slot& slot, Cause cause, double seconds) {
  Account& account = accounts.items[slot.account];
  ++totals.failed_allocations;
  ++account.failed_allocations;
  const std::uint64_t live_bytes = totals.devices.items[slot.allocation.device].live_bytes;
  Failure* last = last_failure(slot);
  if (last != nullptr && repeats(slot.allocation, last->allocation) && last->live_bytes == live_bytes) {
    ++last->attempts;
    return;
  }
  const bool over_account = !has_room(account.budget, account.claimed_bytes, slot.allocation.bytes);
  Failure failure{
      slot.allocation, cause, false, 1, live_bytes, over_account ? account.budget : totals.settings.budget, 0, {}};
  failure.allocation.seconds = seconds;
  if (totals.failures.is_full()) {
    // Without holders, since finding them takes time, and a program may fail without end.
    --totals.failures.count;
  } else {
    std::vector<Group> holders;
    for (const Slot& other : slots) {
      if (other.state != State::live || other.allocation.device != slot.allocation.device) continue;
      holders.push_back({other.allocation, 1});
    }
    merge_groups(holders, decltype(failure.holders)::room);
    failure.holders.assign(holders);
  }
  totals.failures.add(failure);
  processes.items[slot.process].last_failure = slot.allocation.number;
}

void Tables::record_retry(const Slot& slot) {
  Failure* failure = last_failure(slot);
  if (failure == nullptr || failure->allocation.number != slot.allocation.number) return;
  failure->note_retry(totals.devices.items[slot.allocation.device]);
}

void Tables::leave_to_driver(Slot& slot) {
  const std::uint64_t live_bytes = slot.state == State::live ? slot.allocation.bytes : 0;
  add_live(slot, -live_bytes);
  slot.is_driver_held = true;
  add_live(slot, live_bytes);
}

void Tables::close(Slot& slot, double seconds) {
  if (has_claim(slot)) add_claim(slot, -slot.allocation.bytes);
  if (slot.state == State::live) {
    add_live(slot, -slot.allocation.bytes);
    totals.timeline.record(seconds, totals.live_bytes);
  }
  --processes.items[slot.process].held;
  slot.state = is_at_peak(slot) ? State::remembered : State::unused;
  slot.event = peak_event;
  shelve(slot);
}

void Tables::abandon(std::span<Slot* const> abandoned, double seconds) {
  std::vector<Group> leaks;
  for (Slot* slot : abandoned) {
    if (is_held(*slot)) leaks.push_back({slot->allocation, 1});
    close(*slot, seconds);
  }
  add_leaks(totals, std::move(leaks));
}

void Tables::retire(std::uint16_t process, double seconds) {
  if (processes.items[process].held > 0) {
    std::vector<Slot*> held;
    for (Slot& slot : slots) {
      if (is_open(slot) && slot.process == process) held.push_back(&slot);
    }
    abandon(held, seconds);
  }
  processes.items[process].running = false;
}

void Tables::repair() {
  totals.live_bytes = totals.driver_held_bytes = first_unused = first_remembered = 0;
  for (Device& device : totals.devices) {
    device.claimed_bytes = device.live_bytes = 0;
  }
  for (Account& account : accounts) {
    account.claimed_bytes = account.live_bytes = account.leftover_bytes = 0;
  }
  for (Process& process : processes) {
    process.held = 0;
  }
  for (Slot& slot : std::span(slots.begin() + 1, slots.end())) {
    if (!is_open(slot)) {
      shelve(slot);
      continue;
    }
    ++processes.items[slot.process].held;
    if (has_claim(slot)) add_claim(slot, slot.allocation.bytes);
    if (slot.state == State::live) add_live(slot, slot.allocation.bytes);
  }
}

Reading Tables::read(double seconds) const {
  Reading reading{totals, seconds, {}, 0, 0};
  std::vector<Group> held;
  for (const Slot& slot : slots) {
    if (is_at_peak(slot)) reading.live_at_peak.push_back({slot.allocation, 1});
    if (is_held(slot)) held.push_back({slot.allocation, 1});
  }
  reading.allocations_at_peak = reading.live_at_peak.size();
  merge_groups(reading.live_at_peak, most_groups_at_peak);
  add_leaks(reading.totals, std::move(held));
  reading.totals.timeline.record(seconds, totals.live_bytes);
  reading.processes_running = std::count_if(processes.begin(), processes.end(),
                                            [](const Process& process) { return process.running && process.held > 0; });
  return reading;
}

bool Tables::is_at_peak(const Slot& slot) const {
  return (slot.state == State::live && slot.event <= peak_event) ||
         (slot.state == State::remembered && slot.event == peak_event);
}

// In these two, unsigned arithmetic makes a negated size a subtraction.
void Tables::add_claim(const Slot& slot, std::uint64_t bytes) {
  totals.devices.items[slot.allocation.device].claimed_bytes += bytes;
  accounts.items[slot.account].claimed_bytes += bytes;
}

void Tables::add_live(const Slot& slot, std::uint64_t bytes) {
  Account& account = accounts.items[slot.account];
  totals.live_bytes += bytes;
  totals.devices.items[slot.allocation.device].live_bytes += bytes;
  account.live_bytes += bytes;
  if (slot.is_driver_held) {
    totals.driver_held_bytes += bytes;
  } else if (slot.allocation.mark == account.mark) {
    account.leftover_bytes += bytes;
  }
}

void Tables::shelve(Slot& slot) {
  const auto index = static_cast<std::uint32_t>(&slot - slots.begin());
  const bool remembered = is_at_peak(slot);
  if (remembered && first_remembered == 0) last_remembered = index;
  std::uint32_t& first = remembered ? first_remembered : first_unused;
  slot.next = first;
  first = index;
}

}  // namespace gpuassay::watch
