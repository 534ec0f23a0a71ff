#include "timing/stopwatch.hpp"

#include <algorithm>
#include <chrono>
#include <future>

namespace gpuassay::timing {
namespace {

// NVIDIA's OpenCL reports the size of its first-level caches only.
constexpr std::size_t assumed_cache_bytes = 64 * MiB;
constexpr std::size_t flush_share_divisor = 8;

constexpr double batch_seconds = 1e-3;
// A driver blocks the host once its queue is full, and a held queue would then never be released.
constexpr double longest_held_batch = 64;
constexpr double longest_batch = 1000;
constexpr std::chrono::seconds longest_enqueueing{2};
// For a coarse timer, and for a driver that was interrupted while it converted its ticks to the host's time.
constexpr double clock_slack_seconds = 5e-3;

// Work that waits without saying so would never end behind a held queue.
bool waits_for_device(const Queue& queue, const Work& work) {
  Hold hold = queue.hold();
  std::promise<void> enqueueing;
  auto watchdog = std::async(std::launch::async, [&hold, ended = enqueueing.get_future()] {
    const bool is_late = ended.wait_for(longest_enqueueing) == std::future_status::timeout;
    if (is_late) hold.reset();
    return is_late;
  });
  {
    // Its end wakes the watchdog, even if the work throws.
    const std::promise<void> running = std::move(enqueueing);
    work.run();
  }
  const bool waited = watchdog.get();
  hold.reset();
  queue.finish();
  return waited;
}

}  // namespace

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Stopwatch::Stopwatch(const Context& context, const Work& work, bool hot, std::optional<std::size_t> user_budget)
    : queue_(context.queue()), work_(work), hot_(hot), synchronises_(work.synchronises) {
  const DeviceInfo& device = queue_.device_info();
  if (uses_device_clock()) synchronises_ = waits_for_device(queue_, work);
  if (hot) {
    const double longest = uses_device_clock() ? longest_held_batch : longest_batch;
    batch_ = static_cast<int>(std::clamp(batch_seconds / std::max(take(), 1e-9), 2.0, longest));
    return;
  }
  if (!uses_device_clock() || device.kind != DeviceKind::gpu) return;
  const std::size_t allowed = context.memory().allowed_bytes;
  const std::size_t spare = std::min(user_budget.value_or(device.memory_bytes), device.memory_bytes) - allowed;
  const std::size_t bytes =
      std::min(2 * std::max(device.cache_bytes, assumed_cache_bytes), device.memory_bytes / flush_share_divisor);
  if (bytes > spare) return;
  context.set_memory_budget(allowed + bytes);
  flush_ = context.buffer(bytes);
}

std::string_view Stopwatch::mode() const {
  if (hot_) return "hot";
  return flush_ ? "cold" : "warm";
}

void Stopwatch::run_batch() const {
  for (int count = 0; count < batch_; ++count) {
    work_.run();
  }
}

double Stopwatch::take() {
  const double opens = now();
  if (!uses_device_clock()) {
    run_batch();
    queue_.finish();
    return (now() - opens) / batch_;
  }
  // All is enqueued while the queue is held, so the host's launch latency stays out of the time.
  Hold hold = queue_.hold();
  if (flush_) flush_->fill(std::byte{1});
  const Event start = queue_.record();
  run_batch();
  const Event stop = queue_.record();
  hold.reset();
  const double seconds = stop.seconds_since(start);
  (first_ ? last_ : first_) = End{stop, {opens, now()}};
  return seconds / batch_;
}

void Stopwatch::expect_true_times() const {
  if (!first_ || !last_) return;
  const double seconds = last_->event.seconds_since(first_->event);
  const Bounds bounds = Bounds::between(first_->window, last_->window);
  if (!bounds.admit(seconds, clock_slack_seconds)) bounds.refuse(seconds, "the span of the samples");
}

StoppingRule rule_for(worker::DeviceSession& session) {
  if (session.device().info().kind == DeviceKind::simulator) return simulator_rule;
  return session.plan().tier == protocol::Tier::quick || session.plan().is_pooled ? quick_rule : full_rule;
}

Samples sample_as_planned(worker::DeviceSession& session, const std::function<std::optional<double>()>& take) {
  if (!takes_turns(session)) return sample(rule_for(session), take, now);
  return sample_in_turns(turn_rule(session.plan().turn_seconds), session.await_turn, take, now);
}

}  // namespace gpuassay::timing
