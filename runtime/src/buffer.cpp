#include "gpuassay/buffer.hpp"

#include <fmt/core.h>

#include <bit>

#include "array_access.hpp"
#include "context_state.hpp"
#include "gpuassay/error.hpp"

namespace gpuassay {
namespace detail {

namespace {

// A driver keeps device memory for queued work, but takes page-locked memory for any other of the host's.
void keep_for_ever(std::unique_ptr<backend::Memory> memory) {
  static std::mutex mutex;
  static auto* const kept = new std::vector<std::unique_ptr<backend::Memory>>;
  const std::scoped_lock lock(mutex);
  kept->push_back(std::move(memory));
}

}  // namespace

/// Page-locked memory, with the streams that may be copying to or from it.
class PinnedBlock {
 public:
  PinnedBlock(Queue queue, std::size_t size) : queue_(std::move(queue)) {
    queue_.state().session->require_usable();
    if (size > 0) memory_ = queue_.state().session->allocate_pinned(size);
  }
  PinnedBlock(const PinnedBlock&) = delete;
  PinnedBlock& operator=(const PinnedBlock&) = delete;
  ~PinnedBlock() {
    if (!users_.finish()) keep_for_ever(std::move(memory_));
  }

  std::byte* data() const noexcept { return memory_ ? std::bit_cast<std::byte*>(memory_->handle()) : nullptr; }

  void use_on(const Queue& queue) {
    require_same_context(queue, queue_, "the page-locked memory");
    const std::scoped_lock lock(mutex_);
    users_.add(queue.stream());
  }

 private:
  Queue queue_;
  std::unique_ptr<backend::Memory> memory_;
  std::mutex mutex_;
  StreamSet users_;
};

}  // namespace detail

namespace {

void require_range(std::size_t start, std::size_t stop, std::size_t size) {
  if (start <= stop && stop <= size) return;
  throw ArgumentError(fmt::format("[{}:{}] is not a range within {} bytes", start, stop, size));
}

backend::Region transferred(const Buffer& buffer, std::size_t offset, std::size_t size) {
  if (offset > buffer.nbytes() || size > buffer.nbytes() - offset) {
    throw ArgumentError(
        fmt::format("{} bytes at offset {} do not fit in a buffer of {} bytes", size, offset, buffer.nbytes()));
  }
  return detail::region_on(buffer.queue(), buffer.slice(offset, offset + size));
}

}  // namespace

PinnedMemory::PinnedMemory(const Queue& queue, std::size_t size)
    : block_(std::make_shared<detail::PinnedBlock>(queue, size)), bytes_(block_->data(), size) {}

PinnedMemory PinnedMemory::slice(std::size_t start, std::size_t stop) const {
  require_range(start, stop, bytes_.size());
  PinnedMemory part = *this;
  part.bytes_ = bytes_.subspan(start, stop - start);
  return part;
}

Buffer::Buffer(Queue queue, std::shared_ptr<detail::Block> block)
    : queue_(std::move(queue)), block_(std::move(block)), size_(block_->size()) {}

Buffer Buffer::slice(std::size_t start, std::size_t stop) const {
  require_range(start, stop, size_);
  Buffer part = *this;
  part.offset_ += start;
  part.size_ = stop - start;
  return part;
}

Buffer Buffer::on(const Queue& queue) const {
  detail::require_same_context(queue_, queue, "the queue");
  Buffer bound = *this;
  bound.queue_ = queue;
  return bound;
}

void Buffer::write(std::span<const std::byte> data, std::size_t offset) const {
  const backend::Region region = transferred(*this, offset, data.size());
  if (region.size > 0) queue_.stream()->write(region, data.data(), true);
}

void Buffer::read(std::span<std::byte> data, std::size_t offset) const {
  const backend::Region region = transferred(*this, offset, data.size());
  if (region.size > 0) queue_.stream()->read(region, data.data(), true);
}

void Buffer::write_async(const PinnedMemory& from) const {
  const backend::Region region = transferred(*this, 0, from.bytes().size());
  from.block_->use_on(queue_);
  if (region.size > 0) queue_.stream()->write(region, from.bytes().data(), false);
}

void Buffer::read_async(const PinnedMemory& to) const {
  const backend::Region region = transferred(*this, 0, to.bytes().size());
  to.block_->use_on(queue_);
  if (region.size > 0) queue_.stream()->read(region, to.bytes().data(), false);
}

void Buffer::fill(std::byte value) const {
  if (offset_ + size_ > queue_.device_info().fill_reach) {
    Array(*this, Layout(Dtype::of<std::uint8_t>(), {static_cast<std::int64_t>(size_)}))
        .fill(std::to_integer<std::uint8_t>(value));
    return;
  }
  const backend::Region region = detail::region_on(queue_, *this);
  if (region.size > 0) queue_.stream()->fill(region, value);
}

void Buffer::copy_from(const Buffer& source) const {
  detail::require_same_context(queue_, source.queue_, "the source buffer");
  if (source.size_ != size_) {
    throw ArgumentError(
        fmt::format("cannot copy {} bytes into a buffer of {}; slice one of them", source.size_, size_));
  }
  const backend::Region to = detail::region_on(queue_, *this);
  const backend::Region from = detail::region_on(queue_, source);
  const std::optional<std::int64_t> apart = detail::distance(source, *this);
  if (size_ == 0 || apart == 0) return;
  if (apart && static_cast<std::size_t>(std::abs(*apart)) < size_) {
    const Buffer between(queue_, queue_.state().ledger->take({.bytes = size_}, "temporary copy"));
    between.copy_from(source);
    copy_from(between);
    return;
  }
  queue_.stream()->copy(to, from);
}

std::uintptr_t Buffer::native_handle() const noexcept {
  return block_->memory() != nullptr ? block_->memory()->handle() : 0;
}

}  // namespace gpuassay
