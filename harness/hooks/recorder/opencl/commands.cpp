// Commands, and the ways in which the host learns that they have ended.

#include "hooks/recorder/opencl/commands.hpp"

#include "hooks/recorder/opencl/copies.hpp"

namespace gpuassay::recorder {
namespace {

void end(const Order::Clock& clock) {
  {
    const std::lock_guard lock(mutex());
    the<Order>().end(clock);
    activity().is_working = !the<Order>().is_idle();
  }
  drop_finished_copies();
}

Order::Clock clock_of(Handle event) {
  const std::lock_guard lock(mutex());
  return the<Order>().clock_of(event);
}

cl_int wait_for_events(cl_uint count, const cl_event* events) {
  const Waits waits(count, events);
  const cl_int status = next.clWaitForEvents(count, events);
  if (status != CL_SUCCESS) return status;
  if (waits.count() > count) below.clWaitForEvents(waits.count() - count, waits.list() + count);
  for (const Handle event : waits.given()) {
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
    : count_(count), list_(list), given_(list, list != nullptr ? list + count : list) {
  for (cl_event event : std::span(list, given_.size())) {
    if (auto tail = find_tail(event)) tails_.push_back(std::move(tail));
  }
  if (tails_.empty()) return;
  all_.assign(list, list + count);
  std::ranges::transform(tails_, std::back_inserter(all_), [](const auto& tail) { return tail.get(); });
}

void note_command(cl_command_queue queue, const Work& work, const Waits& waits, cl_int status, cl_event event) {
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE) {
    std::set<const Allocation*> counted;
    std::uint64_t needed = 0;
    for (const Touch& touch : work.touches) {
      if (counted.insert(touch.allocation.get()).second) needed += touch.allocation->range.bytes();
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
  note_touches(queue, work.touches, command);
  lock.unlock();
  if (work.blocks) end(command.clock);
}

void follow_waits(Table& table) {
  table.clFinish = [](cl_command_queue queue) {
    std::unique_lock lock(mutex());
    const Order::Clock clock = the<Order>().backlog_of(queue);
    lock.unlock();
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
