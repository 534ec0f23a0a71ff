#include "ledger.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gpuassay/error.hpp"
#include "process_state.hpp"

namespace gpuassay::detail {
namespace {

// The pool never takes a context further than this past the most that it has really needed.
constexpr std::size_t pool_slack_bytes = 16 * MiB;
// Nor does it keep more than this share of the device from other programs, or grow slow to search.
constexpr std::size_t pool_share_divisor = 8;
constexpr std::size_t max_pooled_blocks = 256;
constexpr std::size_t holders_named = 3;

bool try_finish(backend::Stream& stream) noexcept {
  try {
    stream.finish();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void finish_work_on(const Allocation& allocation) noexcept {
  allocation.earlier_users.finish();
  allocation.users.finish();
}

std::string describe_largest(const std::list<Allocation>& live) {
  std::vector<const Allocation*> sorted;
  for (const Allocation& allocation : live) {
    if (allocation.key.bytes > 0) sorted.push_back(&allocation);
  }
  std::sort(sorted.begin(), sorted.end(), [](auto* a, auto* b) { return a->key.bytes > b->key.bytes; });
  std::string text;
  for (std::size_t index = 0; index < std::min(sorted.size(), holders_named); ++index) {
    text += index == 0 ? fmt::format("; largest of {} holders: ", sorted.size()) : ", ";
    text += fmt::format("{} of {}", sorted[index]->purpose, format_bytes(sorted[index]->key.bytes));
  }
  return text;
}

}  // namespace

bool StreamSet::contains(const std::shared_ptr<backend::Stream>& stream) const {
  return std::find(streams_.begin(), streams_.end(), stream) != streams_.end();
}

void StreamSet::add(const std::shared_ptr<backend::Stream>& stream) {
  if (!contains(stream)) streams_.push_back(stream);
}

void StreamSet::order_before(backend::Stream& stream) const {
  for (const auto& other : streams_) {
    if (other.get() != &stream) stream.wait_for(*other->record());
  }
}

bool StreamSet::finish() const noexcept {
  if (!may_call_driver()) return true;
  bool ended = true;
  for (const auto& stream : streams_) {
    // The memory is about to go, so a failed wait gets a second chance. The session has recorded the loss.
    if (!try_finish(*stream)) ended &= try_finish(*stream);
  }
  return ended;
}

Block::~Block() {
  // In a forked child, the ledger's lock may be held by a thread that is not there.
  if (may_call_driver()) ledger_->give_back(allocation_, owner_);
}

backend::Memory* Block::use_on(const std::shared_ptr<backend::Stream>& stream) {
  ledger_->session_->require_usable();
  const std::scoped_lock lock(mutex_);
  if (!allocation_->users.contains(stream)) {
    allocation_->earlier_users.order_before(*stream);
    allocation_->users.add(stream);
  }
  return memory();
}

void Block::borrow(std::size_t bytes, std::shared_ptr<void> owner) noexcept {
  borrowed_bytes_ = bytes;
  owner_ = std::move(owner);
}

void Block::keep_from_pool() {
  const std::scoped_lock lock(mutex_);
  allocation_->poolable = false;
}

Ledger::Ledger(std::shared_ptr<backend::Session> session, const DeviceInfo& device, std::optional<std::size_t> budget)
    : session_(std::move(session)),
      device_id_(device.id),
      device_bytes_(device.memory_bytes),
      max_allocation_bytes_(device.max_allocation_bytes),
      max_pooled_bytes_(device.memory_bytes / pool_share_divisor) {
  set_budget(budget);
}

Ledger::~Ledger() {
  shrink_pool_to(0);
}

std::shared_ptr<Block> Ledger::take(const PoolKey& key, const char* purpose) {
  session_->require_usable();
  const std::scoped_lock lock(mutex_);
  const auto idle = std::find_if(pool_.begin(), pool_.end(), [&](const auto& one) { return one.key == key; });
  if (idle != pool_.end()) {
    use_.pooled_bytes -= key.bytes;
    idle->purpose = purpose;
    return make_live(pool_, idle);
  }
  return admit({.key = key, .purpose = purpose, .poolable = key.bytes > 0},
               [&] { return key.bytes > 0 ? session_->allocate(key.bytes, key.placement) : nullptr; });
}

std::shared_ptr<Block> Ledger::take_unpooled(std::size_t bytes, const char* purpose, const Maker& make) {
  session_->require_usable();
  const std::scoped_lock lock(mutex_);
  return admit({.key = {.bytes = bytes}, .purpose = purpose, .poolable = false}, make);
}

std::shared_ptr<Block> Ledger::admit(Allocation allocation, const Maker& make) {
  const std::size_t bytes = allocation.key.bytes;
  if (bytes > use_.allowed_bytes - use_.live_bytes) {
    refuse(allocation,
           use_.allowed_bytes < device_bytes_ ? "that is over the budget" : "that is more than the device has");
  }
  if (bytes > max_allocation_bytes_) {
    refuse(allocation, "the device's largest allocation is " + format_bytes(max_allocation_bytes_));
  }
  const std::size_t needed = use_.live_bytes + bytes;
  shrink_pool_to(std::min(use_.allowed_bytes, std::max(use_.peak_bytes, needed) + pool_slack_bytes) - needed);
  for (;;) {
    try {
      allocation.memory = make();
      break;
    } catch (const OutOfMemory& error) {
      if (pool_.empty()) refuse(allocation, error.what(), FailedCall::of(error));
      shrink_pool_to(0);
    }
  }
  std::list<Allocation> made;
  made.push_back(std::move(allocation));
  return make_live(made, made.begin());
}

std::shared_ptr<Block> Ledger::make_live(std::list<Allocation>& from, std::list<Allocation>::iterator allocation) {
  auto block = std::make_shared<Block>(shared_from_this(), allocation);
  live_.splice(live_.begin(), from, allocation);
  use_.live_bytes += allocation->key.bytes;
  use_.peak_bytes = std::max(use_.peak_bytes, use_.live_bytes);
  return block;
}

void Ledger::give_back(std::list<Allocation>::iterator allocation, std::shared_ptr<void>& owner) noexcept {
  const std::size_t bytes = allocation->key.bytes;
  const bool pooled = allocation->poolable && bytes <= max_pooled_bytes_;
  std::unique_lock lock(mutex_);
  if (!pooled && holds_ > 0) {
    allocation->owner = std::move(owner);
    held_.splice(held_.end(), live_, allocation);
    return;
  }
  if (!pooled) {
    lock.unlock();
    finish_work_on(*allocation);
    lock.lock();
    use_.live_bytes -= bytes;
    live_.erase(allocation);
    return;
  }
  use_.live_bytes -= bytes;
  // Each user has waited for the earlier ones, so waiting for the users covers both.
  if (!allocation->users.empty()) {
    std::swap(allocation->earlier_users, allocation->users);
    allocation->users.clear();
  }
  pool_.splice(pool_.begin(), live_, allocation);
  use_.pooled_bytes += bytes;
  if (holds_ == 0) shrink_pool_to(max_pooled_bytes_);
}

void Ledger::begin_hold() {
  const std::scoped_lock lock(mutex_);
  ++holds_;
}

void Ledger::end_hold() noexcept {
  if (!may_call_driver()) return;
  std::list<Allocation> released;  // Outlives the lock.
  const std::scoped_lock lock(mutex_);
  if (--holds_ > 0) return;
  released.swap(held_);
  for (const Allocation& allocation : released) {
    finish_work_on(allocation);
    use_.live_bytes -= allocation.key.bytes;
  }
  shrink_pool_to(max_pooled_bytes_);
}

void Ledger::shrink_pool_to(std::size_t bytes) noexcept {
  while (use_.pooled_bytes > bytes || pool_.size() > max_pooled_blocks) {
    finish_work_on(pool_.back());
    use_.pooled_bytes -= pool_.back().key.bytes;
    pool_.pop_back();
  }
}

void Ledger::set_budget(std::optional<std::size_t> bytes) {
  require_driver_access();
  const std::scoped_lock lock(mutex_);
  const std::size_t allowed = std::min(bytes.value_or(device_bytes_), device_bytes_);
  if (allowed < use_.live_bytes) {
    throw ArgumentError(fmt::format("a budget of {} is below the {} that are live", format_bytes(allowed),
                                    format_bytes(use_.live_bytes)));
  }
  use_.allowed_bytes = allowed;
  shrink_pool_to(allowed - use_.live_bytes);
}

void Ledger::reset_peak() {
  require_driver_access();
  const std::scoped_lock lock(mutex_);
  use_.peak_bytes = use_.live_bytes;
}

void Ledger::trim() {
  require_driver_access();
  const std::scoped_lock lock(mutex_);
  shrink_pool_to(0);
}

MemoryUse Ledger::use() const {
  require_driver_access();
  const std::scoped_lock lock(mutex_);
  return use_;
}

void Ledger::refuse(const Allocation& asked, const std::string& reason, const FailedCall& cause) const {
  cause.raise(OutOfMemory(
      fmt::format("out of memory on {}: asked for {} ({} bytes, {}) with {} live and {} allowed; {}{}", device_id_,
                  format_bytes(asked.key.bytes), asked.key.bytes, asked.purpose, format_bytes(use_.live_bytes),
                  format_bytes(use_.allowed_bytes), reason, describe_largest(live_)),
      {asked.key.bytes, use_.live_bytes, use_.allowed_bytes}));
}

}  // namespace gpuassay::detail
