#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "gpuassay/array.hpp"
#include "gpuassay/byte_size.hpp"
#include "gpuassay/program.hpp"

namespace gpuassay {

/// The disk cache of built programs.
struct CacheOptions {
  bool enabled = true;
  std::string directory = {};  ///< By default $XDG_CACHE_HOME/gpuassay, or else ~/.cache/gpuassay.
  std::size_t max_bytes = 256 * MiB;
};

struct ContextOptions {
  /// The most device memory to hold, live and pooled together. Never more than the device reports.
  std::optional<std::size_t> memory_budget = {};
  CacheOptions cache = {};
};

/// The ledger of a context's device memory. Scratch memory and textures are counted too.
struct MemoryUse {
  std::size_t live_bytes = 0;
  std::size_t peak_bytes = 0;    ///< The most that was ever live.
  std::size_t pooled_bytes = 0;  ///< Idle, and kept for reuse.
  std::size_t allowed_bytes = 0;
};

/// A device in use, with its memory ledger and default queue. Copies refer to the same context, which any
/// number of threads may use. Whatever is made from it keeps it alive, so teardown can be in any order.
class GPUASSAY_API Context {
 public:
  explicit Context(const Device& device, const ContextOptions& options = {});

  const DeviceInfo& device_info() const noexcept;
  /// The default queue.
  Queue queue() const;
  /// Another queue, which runs independently of the rest.
  Queue new_queue() const;

  /// Uninitialised memory. It is committed now, so OutOfMemory comes from here and not from a later use.
  Buffer buffer(std::size_t bytes, Placement placement = Placement::device) const;
  /// A buffer that holds a copy of `data`.
  Buffer buffer(std::span<const std::byte> data) const;
  /// Another library's memory on this device, which the ledger does not count. `owner` is dropped once the last
  /// buffer and all work on it have gone. Needs DeviceInfo::shares_addresses.
  Buffer borrow(std::uintptr_t address, std::size_t bytes, std::shared_ptr<void> owner) const;
  /// Page-locked host memory.
  PinnedMemory pinned(std::size_t bytes) const;
  /// An uninitialised array.
  Array empty(const Dtype& dtype, const Shape& shape, Order order = Order::c) const;
  /// An array that holds a copy of `host`: in Fortran order if that is, else in C order.
  Array array(const HostView& host) const;

  /// Builds source in the device's own language, or in the portable subset.
  Program program(std::string_view source, const BuildOptions& options = {}) const;
  /// Loads what Program::binary gave. Damaged or foreign bytes are a BuildError, and never reach the driver.
  Program load_program(std::span<const std::byte> binary) const;

  MemoryUse memory() const;
  /// Changes the budget, or with none removes it. A budget below what is live now is an ArgumentError.
  void set_memory_budget(std::optional<std::size_t> bytes) const;
  /// Starts the peak again from what is live now.
  void reset_peak() const;
  /// Gives all pooled memory back to the driver, after the work that uses it.
  void trim() const;

  bool operator==(const Context& other) const noexcept { return state_ == other.state_; }

 private:
  friend class Queue;
  explicit Context(std::shared_ptr<detail::ContextState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::ContextState> state_;
};

}  // namespace gpuassay
