#pragma once

#include <cuda.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <variant>

#include "hooks/client.hpp"

namespace gpuassay::watch {

/// The CUDA memory that the driver holds and the program does not. Any thread may call it.
///
/// A reserve is a stream-ordered pool, or a device's store for graphs. The driver says how large each is, and what
/// the program's allocations do not cover of that is idle.
class CudaReserves {
 public:
  using Reserve = std::variant<CUmemoryPool, CUdevice>;

  /// An allocation's part of a reserve, for as long as this lasts.
  class Share {
   public:
    Share(std::shared_ptr<std::atomic<std::uint64_t>> used, std::uint64_t bytes)
        : used_(std::move(used)), bytes_(bytes) {
      *used_ += bytes_;
    }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { *used_ -= bytes_; }

   private:
    std::shared_ptr<std::atomic<std::uint64_t>> used_;
    std::uint64_t bytes_;
  };

  /// The reserve is counted from its first share on.
  std::shared_ptr<Share> share(Reserve reserve, std::uint64_t bytes);
  /// While a pool is being destroyed, the driver must not be asked about it.
  void set_closing(CUmemoryPool pool, bool is_closing);
  void forget(CUmemoryPool pool);
  /// Keeps memory that belongs to no reserve live after its free was queued, until the driver has let go of it.
  void hold_until_freed(CUdeviceptr address, client::Claim claim);

  /// Stops counting idle memory until the next `recount`, which waits for the lock. An allocation is then neither
  /// refused for memory that the driver would give back, nor counted beside the idle memory that it reuses.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> set_aside();
  /// Asks the driver what it holds.
  void recount();

 private:
  struct Holding {
    client::DeviceIndex device;
    std::shared_ptr<std::atomic<std::uint64_t>> used;
    std::uint64_t reserved_bytes = 0;
    bool is_closing = false;
    client::Claim idle = {};
  };
  struct QueuedFree {
    CUdeviceptr address;
    std::uint64_t identity;
    client::Claim claim;
  };

  std::recursive_mutex mutex_;
  std::map<Reserve, Holding> holdings_;
  std::vector<QueuedFree> queued_frees_;
};

}  // namespace gpuassay::watch
