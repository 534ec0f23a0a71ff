#include "gpuassay/context.hpp"

#include <fmt/core.h>

#include "context_state.hpp"
#include "gpuassay/error.hpp"
#include "process_state.hpp"
#include "strides.hpp"

namespace gpuassay {
namespace detail {
namespace {

std::shared_ptr<backend::Session> open_session(const Device& device) {
  require_driver_access();
  return device.adapter().open(device.info());
}

}  // namespace

ContextState::ContextState(Device chosen, const ContextOptions& options)
    : device(std::move(chosen)),
      session(open_session(device)),
      default_stream(make_stream()),
      ledger(std::make_shared<Ledger>(session, device.info(), options.memory_budget)),
      cache(options.cache) {}

std::shared_ptr<backend::Stream> ContextState::make_stream() const {
  session->require_usable();
  std::shared_ptr<backend::Stream> stream = session->make_stream();
  if (device.info().asynchronous) finish_at_exit(stream);
  return stream;
}

void require_same_context(const Queue& expected, const Queue& given, std::string_view what) {
  if (&expected.state() == &given.state()) return;
  throw ArgumentError(
      fmt::format("{} belongs to another context (on {}) than this one (on {}); copy it through the host", what,
                  given.device_info().id, expected.device_info().id));
}

void require_dtype_support(const DeviceInfo& device, const Dtype& dtype) {
  if (dtype.holds_float64() && !device.float64) {
    throw Unsupported(fmt::format("{} cannot compute in float64; use float32", device.id));
  }
  if (dtype.is_irregular() && !device.irregular_structs) {
    throw Unsupported(
        fmt::format("{} cannot compute in {}: it miscopies structs that have padding or start with one byte; "
                    "put a wider field first, and fill the gaps with fields",
                    device.id, dtype.name()));
  }
}

Array allocate_array(const Queue& queue, Layout layout, const char* purpose) {
  Buffer buffer(queue, queue.state().ledger->take({.bytes = layout.nbytes()}, purpose));
  return {std::move(buffer), std::move(layout)};
}

backend::Region region_on(const Queue& queue, const Buffer& buffer) {
  return {buffer.block().use_on(queue.stream()), buffer.offset(), buffer.nbytes()};
}

}  // namespace detail

Context::Context(const Device& device, const ContextOptions& options)
    : state_(std::make_shared<detail::ContextState>(device, options)) {}

const DeviceInfo& Context::device_info() const noexcept {
  return state_->device.info();
}

Queue Context::queue() const {
  return {state_, state_->default_stream};
}

Queue Context::new_queue() const {
  return {state_, state_->make_stream()};
}

Buffer Context::buffer(std::size_t bytes, Placement placement) const {
  return {queue(), state_->ledger->take({.bytes = bytes, .placement = placement}, "buffer")};
}

Buffer Context::buffer(std::span<const std::byte> data) const {
  Buffer made = buffer(data.size());
  made.write(data);
  return made;
}

PinnedMemory Context::pinned(std::size_t bytes) const {
  return {queue(), bytes};
}

Array Context::empty(const Dtype& dtype, const Shape& shape, Order order) const {
  return detail::allocate_array(queue(), Layout(dtype, shape, order));
}

Array Context::array(const HostView& host) const {
  Array made = empty(host.layout.dtype(), host.layout.shape(), detail::order_to_keep(host.layout));
  made.set(host);
  return made;
}

Program Context::program(std::string_view source, const BuildOptions& options) const {
  return {queue(), detail::build_program(*state_, {.text = std::string(source), .options = options})};
}

Program Context::load_program(std::span<const std::byte> binary) const {
  return {queue(), detail::load_program(*state_, {reinterpret_cast<const char*>(binary.data()), binary.size()})};
}

MemoryUse Context::memory() const {
  return state_->ledger->use();
}

void Context::set_memory_budget(std::optional<std::size_t> bytes) const {
  state_->ledger->set_budget(bytes);
}

void Context::reset_peak() const {
  state_->ledger->reset_peak();
}

void Context::trim() const {
  state_->ledger->trim();
}

}  // namespace gpuassay
