// OpenCL's events: callbacks, user events, markers and barriers, queues that run out of order, and times.

#include <deque>

#include "driver/opencl/api_case.hpp"

namespace gpuassay::cases {
namespace {

using namespace std::chrono_literals;

const std::map<std::string, cl_int> states{
    {"submitted", CL_SUBMITTED}, {"running", CL_RUNNING}, {"complete", CL_COMPLETE}};
constexpr int not_called = 99;
constexpr cl_int failure = -1234;

cl_int state_of(cl_event event) {
  return RAW(clGetEventInfo).ask<cl_int>(event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

// The flag gets the status that the callback is given. It is never freed, since a driver may call back at any time.
const std::atomic<int>& watch(cl_event event, cl_int state) {
  static auto* const flags = new std::deque<std::atomic<int>>;
  std::atomic<int>& flag = flags->emplace_back(not_called);
  RAW(clSetEventCallback)
  (
      event, state, [](cl_event, cl_int status, void* own) { *static_cast<std::atomic<int>*>(own) = status; }, &flag);
  return flag;
}

int status_given(const std::atomic<int>& flag) {
  if (awaited(flag, not_called) == not_called) throw std::runtime_error("the callback was not called");
  return flag;
}

/// Has a buffer of `items`, and a user event that holds commands back.
class EventCase : public ApiCase {
 public:
  using ApiCase::ApiCase;
  // A case that fails must not leave its commands waiting.
  ~EventCase() override {
    if (!is_open) RAW(clSetUserEventStatus).status(gate, CL_COMPLETE);
  }

  Handle<cl_event> step(cl_command_queue on, int amount, cl_event after = nullptr) const {
    raw::set_arguments(step_, {Argument::handle(target), Argument::value(amount)});
    return RAW(clEnqueueNDRangeKernel)
        .event(on, step_, 1, nullptr, &count, nullptr, after != nullptr ? 1 : 0, after != nullptr ? &after : nullptr);
  }

  /// Opens the gate once commands that fail to wait have had time to run, and waits for `last`.
  void open_and_wait(cl_command_queue on, const Handle<cl_event>& last) {
    is_open = true;
    const std::jthread opener = raw::open_soon(gate);
    RAW(clFlush)(on);
    RAW(clWaitForEvents)(1, last.list());
  }

  const Handle<cl_mem> target = buffer(items);
  const Handle<cl_event> gate = RAW(clCreateUserEvent).make(context());
  bool is_open = false;

 private:
  Handle<cl_kernel> step_ = kernel("step_up");
};

}  // namespace

GPUASSAY_CASE_WITH(EventCase, driver, user_event,
                   on_opencl(raw::queues,
                             "A command waits for a user event until the host completes it (clCreateUserEvent).")) {
  const auto held = step(queue(), 1, gate);
  std::this_thread::sleep_for(20ms);
  ANSWER_IS(state_of(gate), CL_SUBMITTED);
  ANSWER_AT_LEAST(state_of(held), CL_SUBMITTED);
  open_and_wait(queue(), held);
  ANSWER_IS(state_of(held), CL_COMPLETE);
  expect_contents(target, stepped({1}));
}

GPUASSAY_CASE_WITH(EventCase, driver, event_callback,
                   on_opencl(raw::extras,
                             "A callback is called once its command has reached or passed its status "
                             "(clSetEventCallback).")
                       .quick({rows_of("status", states), {"set", {"early", "late"}}})) {
  const cl_int state = states.at(text("status"));
  const auto held = step(queue(), 1, gate);
  if (text("set") == "late") open_and_wait(queue(), held);
  const std::atomic<int>& flag = watch(held, state);
  if (text("set") == "early") {
    std::this_thread::sleep_for(5ms);
    if (state != CL_SUBMITTED && flag != not_called)
      throw std::runtime_error("it was called before its command could run");
    open_and_wait(queue(), held);
  }
  ANSWER_AT_MOST(status_given(flag), state);
  ANSWER_AT_LEAST(status_given(flag), CL_COMPLETE);
}

// What becomes of the context afterwards is left to the driver.
GPUASSAY_CASE_WITH(EventCase, driver, failed_event,
                   on_opencl(raw::extras,
                             "A user event that fails ends the commands that wait for it, and their callbacks get a "
                             "negative status (clSetUserEventStatus, clSetEventCallback, clWaitForEvents).")
                       .quick({{"seen_by", {"wait", "callback"}}})
                       .in_own_process()) {
  const auto held = step(queue(), 1, gate);
  const std::atomic<int>& flag = watch(held, CL_COMPLETE);
  is_open = true;
  RAW(clSetUserEventStatus)(gate, failure);
  const cl_int waited = RAW(clWaitForEvents).status(1, held.list());
  if (text("seen_by") == "callback") {
    ANSWER_AT_MOST(status_given(flag), -1);
    return;
  }
  raw::expect_status(waited, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "clWaitForEvents");
  ANSWER_IS(state_of(gate), failure);
  ANSWER_AT_MOST(state_of(held), -1);
}

GPUASSAY_CASE_WITH(EventCase, driver, ordering,
                   on_opencl(raw::queues,
                             "A command waits for its list of events. A marker or barrier without one waits for all "
                             "earlier commands, and a barrier holds back all later ones (OpenCL API, Markers, Barriers "
                             "and Waiting for Events).")
                       .quick({{"queue", {"in_order", "out_of_order"}},
                               {"by", {"list", "marker", "marker_list", "barrier", "barrier_list"}}})) {
  const cl_command_queue_properties mode = text("queue") == "in_order" ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  require((ask<cl_command_queue_properties>(CL_DEVICE_QUEUE_PROPERTIES) & mode) == mode,
          "queues that run out of order");
  const auto own = opencl().make_queue(mode);
  // In order, only a command of another queue could go first.
  const bool is_listed = text("by").ends_with("list");
  auto* const first_queue = mode == 0 && is_listed ? queue() : static_cast<cl_command_queue>(own);
  Handle<cl_event> between = step(first_queue, 1, gate);
  const auto enqueue = [&](auto call) {
    return call.event(own, is_listed ? 1 : 0, is_listed ? between.list() : nullptr);
  };
  if (text("by").starts_with("marker")) between = enqueue(RAW(clEnqueueMarkerWithWaitList));
  if (text("by").starts_with("barrier")) enqueue(RAW(clEnqueueBarrierWithWaitList));
  const auto last = step(own, 2, text("by").starts_with("barrier") ? nullptr : static_cast<cl_event>(between));
  is_open = true;
  const std::jthread opener = raw::open_soon(gate);
  RAW(clFlush)(first_queue);
  RAW(clWaitForEvents)(1, last.list());
  RAW(clFinish)(first_queue);
  expect_contents(target, stepped({1, 2}));
}

GPUASSAY_CASE_WITH(EventCase, driver, profiling_order,
                   on_opencl(raw::extras,
                             "A command is queued, submitted, started and ended in that order, and in an in-order "
                             "queue it starts after the one before has ended (clGetEventProfilingInfo).")) {
  const std::array events{step(queue(), 1),
                          RAW(clEnqueueCopyBuffer).event(queue(), target, poisoned(bytes), 0, 0, bytes),
                          step(queue(), 2)};
  RAW(clWaitForEvents)(1, events.back().list());
  cl_ulong earlier_end = 0;
  for (const Handle<cl_event>& event : events) {
    std::vector<cl_ulong> times;
    for (const cl_profiling_info moment : {CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_SUBMIT,
                                           CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END}) {
      times.push_back(RAW(clGetEventProfilingInfo).ask<cl_ulong>(event, moment));
    }
    if (!std::ranges::is_sorted(times))
      throw std::runtime_error("a command's times are " + testing::PrintToString(times));
    const cl_ulong start = times[2];
    ANSWER_AT_LEAST(start, std::exchange(earlier_end, times[3]));
  }
}

GPUASSAY_CASE_WITH(EventCase, driver, event_queries,
                   on_opencl(raw::extras, "An event gives its command's type, queue and context (clGetEventInfo).")) {
  const auto query = RAW(clGetEventInfo);
  const std::map<cl_command_type, Handle<cl_event>> events{
      {CL_COMMAND_USER, gate},
      {CL_COMMAND_NDRANGE_KERNEL, step(queue(), 1)},
      {CL_COMMAND_FILL_BUFFER, RAW(clEnqueueFillBuffer).event(queue(), target, items, 4, 0, bytes)},
      {CL_COMMAND_MARKER, RAW(clEnqueueMarkerWithWaitList).event(queue())},
      {CL_COMMAND_BARRIER, RAW(clEnqueueBarrierWithWaitList).event(queue())},
      {CL_COMMAND_READ_BUFFER, RAW(clEnqueueReadBuffer).event(queue(), target, CL_TRUE, 0, bytes, items)}};
  for (const auto& [type, event] : events) {
    ANSWER_IS(query.ask<cl_command_type>(event, CL_EVENT_COMMAND_TYPE), type);
    ANSWER_IS(query.ask<cl_command_queue>(event, CL_EVENT_COMMAND_QUEUE), type == CL_COMMAND_USER ? nullptr : queue());
    ANSWER_IS(query.ask<cl_context>(event, CL_EVENT_CONTEXT), context());
  }
}

OPENCL_CASE(host_timer, on_opencl(raw::extras,
                                  "Both calls read one clock of the host's, in nanoseconds (clGetDeviceAndHostTimer, "
                                  "clGetHostTimer).")) {
  require_version("2.1");
  auto* const platform = ask<cl_platform_id>(CL_DEVICE_PLATFORM);
  require(RAW(clGetPlatformInfo).ask<cl_ulong>(platform, CL_PLATFORM_HOST_TIMER_RESOLUTION) > 0, "a host timer");
  cl_ulong on_device = 0;
  cl_ulong before = 0;
  cl_ulong after = 0;
  RAW(clGetDeviceAndHostTimer)(id(), &on_device, &before);
  std::this_thread::sleep_for(20ms);
  RAW(clGetHostTimer)(id(), &after);
  ANSWER_AT_LEAST(after - before, 10'000'000);
  ANSWER_AT_MOST(after - before, 600'000'000'000);
}

}  // namespace gpuassay::cases
