#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "gpuassay/queue.hpp"

namespace gpuassay {

namespace detail {
class Block;
class PinnedBlock;
}  // namespace detail

/// Where a buffer's bytes are.
enum class Placement : std::uint8_t {
  device,
  host,  ///< Host memory that kernels reach directly.
};

/// Page-locked host memory, for fast and asynchronous transfers. Copies share it. Its last owner waits for
/// transfers in flight.
class GPUASSAY_API PinnedMemory {
 public:
  std::span<std::byte> bytes() const noexcept { return bytes_; }
  /// Bytes `start` up to `stop` of the same memory.
  PinnedMemory slice(std::size_t start, std::size_t stop) const;

  /// For the runtime's own use.
  PinnedMemory(const Queue& queue, std::size_t size);

 private:
  friend class Buffer;
  std::shared_ptr<detail::PinnedBlock> block_;
  std::span<std::byte> bytes_;
};

/// A range of device memory, bound to the queue on which its operations run. Copies and slices share the
/// memory, which goes back when the last of them does.
class GPUASSAY_API Buffer {
 public:
  std::size_t nbytes() const noexcept { return size_; }
  /// Bytes `start` up to `stop`, at any alignment. A range past the end is an ArgumentError.
  Buffer slice(std::size_t start, std::size_t stop) const;
  /// Bytes from `start` to the end.
  Buffer slice(std::size_t start) const { return slice(start, size_); }
  /// The same memory, bound to another queue of its context.
  Buffer on(const Queue& queue) const;
  const Queue& queue() const noexcept { return queue_; }

  /// Writes `data` at `offset`, and returns when that is done.
  void write(std::span<const std::byte> data, std::size_t offset = 0) const;
  /// Fills `data` from `offset`, and returns when that is done.
  void read(std::span<std::byte> data, std::size_t offset = 0) const;
  /// Enqueues a write of all of `from`.
  void write_async(const PinnedMemory& from) const;
  /// Enqueues a read that fills `to`.
  void read_async(const PinnedMemory& to) const;
  /// Enqueues setting every byte.
  void fill(std::byte value) const;
  /// Enqueues a copy from a buffer of the same size, which may overlap this one.
  void copy_from(const Buffer& source) const;

  /// The address of the first byte, for another library to use after the work that the queue has now. The memory
  /// will then never be pooled, since that library's work is unknown. Needs DeviceInfo::shares_addresses.
  std::uintptr_t lend() const;
  /// The cl_mem or CUdeviceptr of the whole allocation, or 0 for an empty one.
  std::uintptr_t native_handle() const noexcept;
  /// Where this buffer starts in the whole allocation.
  std::size_t offset() const noexcept { return offset_; }

  /// For the runtime's own use.
  Buffer(Queue queue, std::shared_ptr<detail::Block> block);
  detail::Block& block() const noexcept { return *block_; }

 private:
  Queue queue_;
  std::shared_ptr<detail::Block> block_;
  std::size_t offset_ = 0;
  std::size_t size_ = 0;
};

}  // namespace gpuassay
