#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "backend.hpp"
#include "gpuassay/context.hpp"

namespace gpuassay::detail {

/// The streams that may still have work on some memory.
class StreamSet {
 public:
  bool contains(const std::shared_ptr<backend::Stream>& stream) const;
  void add(const std::shared_ptr<backend::Stream>& stream);
  void clear() noexcept { streams_.clear(); }
  /// Makes `stream` wait for the work that the others have now.
  void order_before(backend::Stream& stream) const;
  /// Waits for all their work, unless the driver is beyond use. False if a wait failed, so that work may go on.
  bool finish() const noexcept;
  bool empty() const noexcept { return streams_.empty(); }

 private:
  std::vector<std::shared_ptr<backend::Stream>> streams_;
};

/// Which idle memory can serve a request. Sizes match exactly, so the pool wastes nothing on rounding.
struct PoolKey {
  std::size_t bytes = 0;
  Placement placement = Placement::device;
  const backend::Stream* scratch_of = nullptr;  ///< Set for scratch whose contents are kept for one stream.

  bool operator==(const PoolKey&) const = default;
};

/// Driver memory, live or pooled.
struct Allocation {
  PoolKey key;
  const char* purpose = "";
  bool poolable = true;
  std::unique_ptr<backend::Memory> memory = {};
  StreamSet users = {};
  StreamSet earlier_users = {};      ///< The last owner's.
  std::uint32_t epoch = 0;           ///< For scratch: how often it has been used.
  std::shared_ptr<void> owner = {};  ///< Of borrowed memory that outlives its block.
};

class Ledger;

/// Live memory. It goes back to the ledger when it is destroyed.
class Block {
 public:
  Block(std::shared_ptr<Ledger> ledger, std::list<Allocation>::iterator allocation)
      : ledger_(std::move(ledger)), allocation_(allocation) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  /// The memory for work on `stream`, ordered after the work of the memory's last owner. Null if empty.
  backend::Memory* use_on(const std::shared_ptr<backend::Stream>& stream);
  backend::Memory* memory() const noexcept { return allocation_->memory.get(); }
  std::size_t size() const noexcept { return allocation_->key.bytes + borrowed_bytes_; }
  std::uint32_t& epoch() noexcept { return allocation_->epoch; }

  /// Makes a new, empty block stand for another library's bytes.
  void borrow(std::size_t bytes, std::shared_ptr<void> owner) noexcept;
  bool is_borrowed() const noexcept { return borrowed_bytes_ > 0; }
  void keep_from_pool();

 private:
  std::shared_ptr<Ledger> ledger_;
  std::list<Allocation>::iterator allocation_;
  std::mutex mutex_;
  std::size_t borrowed_bytes_ = 0;
  std::shared_ptr<void> owner_;  ///< Kept here to be dropped outside the ledger's lock: it may hold blocks itself.
};

/// Counts a context's device memory, holds it to the budget, and pools what is idle.
class Ledger : public std::enable_shared_from_this<Ledger> {
 public:
  using Maker = std::function<std::unique_ptr<backend::Memory>()>;

  Ledger(std::shared_ptr<backend::Session> session, const DeviceInfo& device, std::optional<std::size_t> budget);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  /// Linear memory, from the pool if it has some. `purpose` is a literal that names it in messages.
  std::shared_ptr<Block> take(const PoolKey& key, const char* purpose);
  /// Counts `bytes` for what `make` makes, which is never pooled.
  std::shared_ptr<Block> take_unpooled(std::size_t bytes, const char* purpose, const Maker& make);
  void set_budget(std::optional<std::size_t> bytes);
  void reset_peak();
  void trim();
  MemoryUse use() const;
  /// While a queue is held, nothing goes back to the driver, since that waits for work which cannot start.
  void begin_hold();
  void end_hold() noexcept;

 private:
  friend class Block;
  std::shared_ptr<Block> admit(Allocation allocation, const Maker& make);
  std::shared_ptr<Block> make_live(std::list<Allocation>& from, std::list<Allocation>::iterator allocation);
  void give_back(std::list<Allocation>::iterator allocation, std::shared_ptr<void>& owner) noexcept;
  void shrink_pool_to(std::size_t bytes) noexcept;
  [[noreturn]] void refuse(const Allocation& asked, const std::string& reason, const FailedCall& cause = {}) const;

  std::shared_ptr<backend::Session> session_;
  std::string device_id_;
  std::size_t device_bytes_;
  std::size_t max_allocation_bytes_;
  std::size_t max_pooled_bytes_;
  mutable std::mutex mutex_;
  MemoryUse use_;
  std::list<Allocation> live_;
  std::list<Allocation> pool_;  ///< The most recently used first.
  std::list<Allocation> held_;  ///< Without an owner, yet counted as live until the holds end.
  std::size_t holds_ = 0;
};

}  // namespace gpuassay::detail
