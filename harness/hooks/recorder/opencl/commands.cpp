// Commands, and the ways in which the host learns that they have ended.

#include "hooks/recorder/opencl/commands.hpp"

#include "hooks/recorder/opencl/copies.hpp"

namespace gpuassay::recorder {
namespace {

constexpr std::size_t most_pending = 32;
constexpr std::size_t most_intervals = 1024;

// Which of a kernel's arguments are really read or written is for experiments to find.
void find_conflicts(cl_command_queue queue, const Touch& touch, const Order::Command& command) {
  const Order& order = the<Order>();
  Allocation& allocation = *touch.allocation;
  const Use& use = touch.use;
  std::erase_if(allocation.pending, [&](const Allocation::Pending& earlier) {
    const Use& other = earlier.use;
    if (order.has_ended(earlier.moment)) return true;
    if (Order::is_before(earlier.moment, command.clock))
      return other.range == use.range && other.access == use.access && other.kernel == use.kernel &&
             other.argument == use.argument;
    if (!other.range.meets(use.range) || (other.access == Use::Access::reads && use.access == Use::Access::reads))
      return false;
    const Key key = key_of(other.call + use.call, key_from(other.kernel, other.argument, use.kernel, use.argument));
    if (board().is_first(key)) board().add(Conflict{allocation.key, other, use, earlier.queue == queue});
    return false;
  });
  if (allocation.pending.size() == most_pending) allocation.pending.pop_front();
  allocation.pending.push_back({command.moment, queue, use});
}

void note_contents(const Touch& touch) {
  Allocation& allocation = *touch.allocation;
  const Use& use = touch.use;
  if (allocation.recorded_kernel != 0 && use.kernel != allocation.recorded_kernel &&
      (use.access != Use::Access::writes || use.call.find("Map") != std::string::npos)) {
    board().counter(seen_key(allocation.key)) = 1;
    allocation.recorded_kernel = 0;
  }
  if (use.kernel != 0) return;
  if (use.access == Use::Access::writes) {
    allocation.written.add(allocation.written.ends.size() < most_intervals ? use.range : Range{0, allocation.bytes});
    return;
  }
  constexpr std::uint64_t most_downloads = 256;
  if (!touch.is_exact || allocation.uses == 0 || use.call.starts_with("clEnqueueCopy")) return;
  Download download{allocation.key, allocation.uses, allocation.written.gaps_in(use.range)};
  if (!download.unwritten.empty() && ++board().counter(key_of("downloads")) <= most_downloads) board().add(download);
}

void end(const Order::Clock& clock) {
  {
    const std::lock_guard lock(mutex());
    the<Order>().end(clock);
    activity().is_working = !the<Order>().is_idle();
  }
  drop_finished_copies();
}

template <class Subject>
Order::Clock clock_of(Subject subject) {
  const std::lock_guard lock(mutex());
  return the<Order>().clock_of(subject);
}

cl_int wait_for_events(cl_uint count, const cl_event* events) {
  const Waits waits(count, events);
  const cl_int status = next.clWaitForEvents(count, events);
  if (status != CL_SUCCESS) return status;
  if (waits.count() > count) below.clWaitForEvents(waits.count() - count, waits.list() + count);
  for (cl_event event : waits.given()) {
    end(clock_of(event));
  }
  return status;
}

cl_int describe_event(cl_event event, cl_event_info question, size_t room, void* answer, size_t* size) {
  const cl_int status = next.clGetEventInfo(event, question, room, answer, size);
  if (status != CL_SUCCESS || question != CL_EVENT_COMMAND_EXECUTION_STATUS || answer == nullptr) return status;
  auto& state = *static_cast<cl_int*>(answer);
  if (state != CL_COMPLETE) return status;
  if (const auto tail = find_tail(event); tail && !has_stopped(tail.get())) {
    state = CL_RUNNING;
  } else {
    end(clock_of(event));
  }
  return status;
}

struct Callback {
  void(CL_CALLBACK* function)(cl_event, cl_int, void*);
  void* data;
  cl_event event;
  Order::Clock clock;
  bool is_retained = false;
};

void CL_CALLBACK call_back(cl_event /*event*/, cl_int state, void* kept) {
  const std::unique_ptr<Callback> callback(static_cast<Callback*>(kept));
  {
    const std::lock_guard lock(mutex());
    the<Order>().end(callback->clock);
  }
  callback->function(callback->event, state, callback->data);
  if (callback->is_retained) below.clReleaseEvent(callback->event);
}

cl_int set_callback(cl_event event, cl_int state, void(CL_CALLBACK* function)(cl_event, cl_int, void*), void* data) {
  if (state != CL_COMPLETE || function == nullptr) return next.clSetEventCallback(event, state, function, data);
  const auto tail = find_tail(event);
  auto* const callback = new Callback{function, data, event, clock_of(event), tail != nullptr};
  if (tail) below.clRetainEvent(event);
  const cl_int status = next.clSetEventCallback(tail ? tail.get() : event, state, call_back, callback);
  if (status != CL_SUCCESS) delete callback;
  return status;
}

}  // namespace

Waits::Waits(cl_uint count, const cl_event* list)
    : count_(count), list_(list), given_(list, list != nullptr ? count : 0) {
  for (cl_event event : given_) {
    if (auto tail = find_tail(event)) tails_.push_back(std::move(tail));
  }
  if (tails_.empty()) return;
  all_.assign(given_.begin(), given_.end());
  std::ranges::transform(tails_, std::back_inserter(all_), [](const auto& tail) { return tail.get(); });
}

void note_command(cl_command_queue queue, const Work& work, const Waits& waits, cl_int status, cl_event event) {
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE) {
    std::set<const Allocation*> counted;
    std::uint64_t needed = 0;
    for (const Touch& touch : work.touches) {
      if (counted.insert(touch.allocation.get()).second) needed += touch.allocation->bytes;
    }
    explain_shortage(ask<cl_device_id>(below.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE), needed, true);
  }
  if (status != CL_SUCCESS) return;
  if (event != nullptr) forget_tail(event);
  const bool is_in_order = watch::is_in_order(queue);
  std::unique_lock lock(mutex());
  Order& order = the<Order>();
  const Order::Command command = order.add(queue, is_in_order, work.role, waits.given());
  if (event != nullptr) order.name(event, command.clock);
  activity().is_working = true;
  for (const Touch& touch : work.touches) {
    if (order.has_unseen_commands) break;
    if (touch.is_exact && !command.is_gated) find_conflicts(queue, touch, command);
    note_contents(touch);
  }
  lock.unlock();
  if (work.blocks) end(command.clock);
}

void follow_waits(Table& table) {
  table.clFinish = [](cl_command_queue queue) {
    const Order::Clock clock = clock_of(queue);
    const cl_int status = next.clFinish(queue);
    if (status == CL_SUCCESS) end(clock);
    return status;
  };
  table.clWaitForEvents = wait_for_events;
  table.clGetEventInfo = describe_event;
  table.clSetEventCallback = set_callback;
  table.clGetEventProfilingInfo = [](cl_event event, cl_profiling_info question, auto... rest) {
    const cl_int status = next.clGetEventProfilingInfo(event, question, rest...);
    if (status == CL_SUCCESS && question >= CL_PROFILING_COMMAND_END) end(clock_of(event));
    return status;
  };
  table.clCreateUserEvent = [](auto... arguments) {
    cl_event event = next.clCreateUserEvent(arguments...);
    if (event == nullptr) return event;
    forget_tail(event);
    const std::lock_guard lock(mutex());
    the<Order>().add_user_event(event);
    return event;
  };
  table.clSetUserEventStatus = [](cl_event event, cl_int state) {
    end(clock_of(event));
    return next.clSetUserEventStatus(event, state);
  };
}

}  // namespace gpuassay::recorder
