#pragma once

#include <cstdint>
#include <memory>

#include "gpuassay/device.hpp"

namespace gpuassay {

namespace backend {
class Gate;
class Marker;
class Stream;
}  // namespace backend
namespace detail {
struct ContextState;
}

class Context;

/// A point in a queue.
class GPUASSAY_API Event {
 public:
  /// Returns once all work before this point has ended.
  void wait() const;
  /// Whether it has, without waiting.
  bool done() const;
  /// Device time from `start` to this event. Waits for both.
  double seconds_since(const Event& start) const;

 private:
  friend class Queue;
  Event(std::shared_ptr<detail::ContextState> context, std::shared_ptr<backend::Marker> marker);

  std::shared_ptr<detail::ContextState> context_;
  std::shared_ptr<backend::Marker> marker_;
};

/// Keeps a queue's later work from starting, until it is destroyed.
using Hold = std::shared_ptr<backend::Gate>;

/// Work that runs in order. Copies refer to the same queue.
class GPUASSAY_API Queue {
 public:
  /// Marks the point after all work enqueued so far.
  Event record() const;
  /// Makes later work wait for `event`, which may be another queue's. The host does not wait.
  void wait_for(const Event& event) const;
  /// Makes later work wait for what another library's stream has now. Needs DeviceInfo::shares_addresses.
  void follow(std::uintptr_t native_stream) const;
  /// Makes that stream's later work wait for what this queue has now.
  void precede(std::uintptr_t native_stream) const;
  /// Returns once all work has ended.
  void finish() const;
  /// Holds later work back. Do not wait for that work, allocate or build while the hold lives.
  [[nodiscard]] Hold hold() const;

  Context context() const;
  const DeviceInfo& device_info() const noexcept;
  /// The cl_command_queue or CUstream.
  std::uintptr_t native_handle() const noexcept;

  bool operator==(const Queue& other) const noexcept { return stream_ == other.stream_; }

  /// For the runtime's own use.
  Queue(std::shared_ptr<detail::ContextState> context, std::shared_ptr<backend::Stream> stream);
  detail::ContextState& state() const noexcept { return *context_; }
  const std::shared_ptr<backend::Stream>& stream() const noexcept { return stream_; }

 private:
  std::shared_ptr<detail::ContextState> context_;
  std::shared_ptr<backend::Stream> stream_;
};

}  // namespace gpuassay
