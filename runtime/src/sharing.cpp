// Device memory and streams that are shared with other libraries in the process.

#include "context_state.hpp"
#include "gpuassay/error.hpp"

namespace gpuassay {
namespace {

// Kernels take an allocation's start to be aligned for any vector, and textures need more still.
constexpr std::size_t allocation_alignment = 512;

void require_sharing(const Queue& queue) {
  queue.state().session->require_usable();
  if (queue.device_info().shares_addresses) return;
  throw Unsupported(queue.device_info().id + " cannot share memory with other libraries; copy through the host");
}

}  // namespace

Buffer Context::borrow(std::uintptr_t address, std::size_t bytes, std::shared_ptr<void> owner) const {
  require_sharing(queue());
  if (bytes == 0) return buffer(0);
  const std::size_t lead = address % allocation_alignment;
  if (address == 0 || address + bytes < address) throw ArgumentError("that is not the address of any device memory");
  auto block = state_->ledger->take_unpooled(0, "borrowed memory",
                                             [&] { return std::make_unique<backend::BorrowedMemory>(address - lead); });
  block->borrow(lead + bytes, std::move(owner));
  return Buffer(queue(), std::move(block)).slice(lead);
}

std::uintptr_t Buffer::lend() const {
  require_sharing(queue_);
  block_->keep_from_pool();
  // The memory's last owner may have left work on another queue.
  block_->use_on(queue_.stream());
  return native_handle() + offset_;
}

void Queue::follow(std::uintptr_t native_stream) const {
  require_sharing(*this);
  if (native_stream != native_handle()) stream_->order(native_stream, native_handle());
}

void Queue::precede(std::uintptr_t native_stream) const {
  require_sharing(*this);
  if (native_stream != native_handle()) stream_->order(native_handle(), native_stream);
}

}  // namespace gpuassay
