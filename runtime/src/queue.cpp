#include "gpuassay/queue.hpp"

#include "context_state.hpp"
#include "gpuassay/error.hpp"

namespace gpuassay {

Event::Event(std::shared_ptr<detail::ContextState> context, std::shared_ptr<backend::Marker> marker)
    : context_(std::move(context)), marker_(std::move(marker)) {}

void Event::wait() const {
  context_->session->require_usable();
  marker_->wait();
}

bool Event::done() const {
  context_->session->require_usable();
  return marker_->done();
}

double Event::seconds_since(const Event& start) const {
  if (start.context_ != context_) throw ArgumentError("the two events belong to different contexts");
  if (!context_->device.info().device_timer) {
    throw Unsupported(context_->device.info().id + " has no meaningful timer; use the host's clock");
  }
  start.wait();
  wait();
  return marker_->seconds_since(*start.marker_);
}

Queue::Queue(std::shared_ptr<detail::ContextState> context, std::shared_ptr<backend::Stream> stream)
    : context_(std::move(context)), stream_(std::move(stream)) {}

Event Queue::record() const {
  context_->session->require_usable();
  return {context_, stream_->record()};
}

void Queue::wait_for(const Event& event) const {
  context_->session->require_usable();
  if (event.context_ != context_) {
    throw ArgumentError("the event belongs to another context than this queue; wait for it on the host");
  }
  stream_->wait_for(*event.marker_);
}

void Queue::finish() const {
  context_->session->require_usable();
  stream_->finish();
}

Hold Queue::hold() const {
  context_->session->require_usable();
  if (!device_info().asynchronous) throw Unsupported(device_info().id + " cannot hold work back");
  Hold gate = stream_->close();
  backend::Gate* const address = gate.get();
  context_->ledger->begin_hold();
  return {address, [gate = std::move(gate), ledger = context_->ledger](backend::Gate* /*same*/) mutable {
            gate.reset();
            ledger->end_hold();
          }};
}

Context Queue::context() const {
  return Context(context_);
}

const DeviceInfo& Queue::device_info() const noexcept {
  return context_->device.info();
}

std::uintptr_t Queue::native_handle() const noexcept {
  return stream_->handle();
}

}  // namespace gpuassay
