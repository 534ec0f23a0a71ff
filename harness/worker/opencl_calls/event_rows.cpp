// Markers, barriers, waits, user events, callbacks and the times of commands.

#include <algorithm>

#include "opencl_calls/rows.hpp"

namespace gpuassay::opencl_calls {
namespace {

// Long enough for a command that fails to wait to run first.
constexpr int pause_milliseconds = 2;

constexpr std::string_view callback_rule =
    "A callback is called once its command has reached or passed its status, and may make calls that do not block "
    "(clSetEventCallback).";

Event& pick_event(
    Model& model, const std::function<bool(const Event&)>& fits = [](const Event&) { return true; }) {
  return model.pick("of", model.events, "clEnqueueMarkerWithWaitList", fits);
}

void marker(Model& model) {
  model.enqueue(model.pick_queue(), {"clEnqueueMarkerWithWaitList", NAMED(CL_COMMAND_MARKER)});
}

void barrier(Model& model) {
  model.enqueue(model.pick_queue(), {"clEnqueueBarrierWithWaitList", NAMED(CL_COMMAND_BARRIER)});
}

void flush(Model& model) {
  model.flush(model.pick_queue());
}

void finish(Model& model) {
  need(model.may_wait());
  Queue& queue = model.pick_queue();
  if ((queue.flushed() & ~model.done()).any()) model.choose.words.insert("flushed");
  model.call("clFinish", {queue.handle});
  Commands ended;
  for (Index command = 0; command < most_commands; ++command) {
    if (queue.all[command]) ended |= model.up_to(command);
  }
  model.settle(ended);
}

void wait(Model& model) {
  std::vector<const Event*> awaited{&pick_event(model)};
  const Index context = awaited.front()->context;
  if (model.choose.flag("two", 30))
    awaited.push_back(
        &model.pick("second", model.events, {}, [&](const Event& one) { return one.context == context; }));
  model.wait_for(awaited);
}

void create_user_event(Model& model) {
  need(!model.gate && std::ranges::none_of(model.errands, &Errand::releases));
  const Context& context = model.pick_context();
  Event& event = model.add(model.events, Kind::event, context.index);
  event.command = model.add_command({});
  event.type = NAMED(CL_COMMAND_USER);
  event.is_pinned = true;
  model.gate = event.index;
  model.make(event, "clCreateUserEvent", {context.handle});
}

// This is the last moment at which a command that failed to wait can be seen for certain.
void expect_held(Model& model) {
  model.emit(Pause{1});
  for (const Event& event : model.events) {
    if (event.references == 0 || !event.queue || !model.is_held(event.command)) continue;
    const Slot status = model.variable("state", "cl_int", sizeof(cl_int));
    model.call("clGetEventInfo",
               {event.handle, NAMED(CL_EVENT_COMMAND_EXECUTION_STATUS), sizeof(cl_int), Out{status}, null});
    model.expect("the status of a command that waits for a user event", status, Relation::at_least,
                 NAMED(CL_SUBMITTED));
  }
}

// With `while_waiting`, another thread sets it while the main one is already blocked.
void set_user_event(Model& model) {
  need(model.gate.has_value());
  const Event& event = model.events[model.gate.value_or(0)];
  if (model.choose.flag("checks_held", 80)) expect_held(model);
  const bool is_late = model.choose.flag("while_waiting", 35, !model.is_in_callback);
  const auto set = [&] {
    if (is_late || model.choose.flag("paused", 30)) model.emit(Pause{pause_milliseconds});
    model.call("clSetUserEventStatus", {event.handle, NAMED(CL_COMPLETE)});
  };
  const Index block = is_late ? model.write_block(set) : 0;
  is_late ? model.emit(Start{block}) : set();
  model.gate.reset();
  for (Queue& queue : model.queues) {
    if (queue.owes_flush) model.flush(queue);
  }
  if (is_late) {
    model.choose.words.insert("thread");
    model.wait_for_all();
    model.emit(Await{block, "a thread's function"});
  }
  // Its callbacks may have yet to run, and are waited for when the host next waits.
  model.learn(model.up_to(event.command));
}

// The callback has a reference of its own to what it releases.
void set_callback(Model& model) {
  Event& event = pick_event(model);
  const std::array statuses{NAMED(CL_COMPLETE), NAMED(CL_RUNNING), NAMED(CL_SUBMITTED)};
  const Value& status = statuses.at(
      model.choose.one_of("status", {"complete", event.queue ? "running" : "", event.queue ? "submitted" : ""}, 30));
  Object* released = nullptr;
  if (model.choose.flag("releases_own_event", 25)) {
    released = &event;
  } else if (model.choose.flag("releases", 30)) {
    std::vector<Object*> found = model.objects();
    std::erase_if(found, [&](const Object* one) { return one == &event || !model.may_release(*one); });
    released = &model.pick("object", found);
  }
  // The callback of a user event does not run until the main thread has used the event for the last time.
  const bool is_gate = released == &event && model.gate == event.index;
  if (!event.queue) model.choose.words.insert("of_user_event");
  const bool is_handed_over =
      model.choose.flag("handed_over", 60, is_gate || (released != nullptr && model.may_release(*released)));
  if (released != nullptr) is_handed_over ? model.give_up(*released) : model.retain(*released);
  if (model.is_done(event.command) || (event.queue && model.queues[*event.queue].flushed()[event.command]))
    model.choose.words.insert("late");
  const Slot given = model.variable("status", "cl_int", sizeof(cl_int));
  const auto body = [&] {
    model.expect("the status that a callback is given", given, Relation::at_most, status);
    model.expect("the status that a callback is given", given, Relation::at_least, NAMED(CL_COMPLETE));
    // What is read stays in the host's memory, but a map may be gone by then.
    const bool is_map = std::ranges::count(model.maps, event.command, &Map::command) > 0;
    for (const Step& step :
         status.number == CL_COMPLETE && !is_map ? model.put_off_for(event.command) : std::vector<Step>()) {
      model.emit(step.action, step.rule);
    }
    if (released != nullptr && model.choose.flag("asks", 60)) ask(model, *released, true);
    if (released != nullptr) model.release(*released);
  };
  const Index block = model.write_block(body, given);
  model.call("clSetEventCallback", {event.handle, status, Notify{block}});
  model.errands.push_back({{block, "an event's callback"},
                           callback_rule,
                           event.command,
                           released != nullptr && released->kind != Kind::event});
}

Slot read_time(Model& model, const Event& event, const Value& moment, const Value& status = NAMED(CL_SUCCESS)) {
  const Slot time = model.variable("time", "cl_ulong", sizeof(cl_ulong));
  model.call("clGetEventProfilingInfo", {event.handle, moment, sizeof(cl_ulong), Out{time}, null}, status);
  return time;
}

void profile(Model& model) {
  const auto has_times = [&](const Event& one) {
    return one.queue && (model.queues[*one.queue].properties.number & CL_QUEUE_PROFILING_ENABLE) != 0;
  };
  if (model.choose.flag("unavailable", 25)) {
    const Event& event =
        pick_event(model, [&](const Event& one) { return !has_times(one) || model.is_held(one.command); });
    read_time(model, event, NAMED(CL_PROFILING_COMMAND_END), NAMED(CL_PROFILING_INFO_NOT_AVAILABLE));
    return;
  }
  const auto has_ended = [&](const Event& one) { return has_times(one) && model.is_done(one.command); };
  const Event& event = model.pick("of", model.events, "clFinish", has_ended);
  std::vector<std::pair<const Event*, Value>> moments;
  if (model.choose.flag("in_turn", 40)) {
    const Event& earlier = model.pick("earlier", model.events, {}, [&](const Event& one) {
      return has_ended(one) && one.queue == event.queue && &one != &event && model.up_to(event.command)[one.command];
    });
    moments = {{&earlier, NAMED(CL_PROFILING_COMMAND_END)}};
  } else {
    moments = {{&event, NAMED(CL_PROFILING_COMMAND_QUEUED)}, {&event, NAMED(CL_PROFILING_COMMAND_SUBMIT)}};
  }
  moments.insert(moments.end(),
                 {{&event, NAMED(CL_PROFILING_COMMAND_START)}, {&event, NAMED(CL_PROFILING_COMMAND_END)}});
  std::optional<Slot> before;
  for (const auto& [of, moment] : moments) {
    const Slot time = read_time(model, *of, moment);
    if (before) model.expect(moment.spelling, time, Relation::at_least, *before);
    before = time;
  }
}

}  // namespace

Rows event_rows() {
  constexpr std::string_view markers =
      "A marker or barrier waits for its list of events, or without one for all earlier commands, and a barrier holds "
      "back all later ones (OpenCL API, Markers, Barriers and Waiting for Events).";
  constexpr std::string_view user_events =
      "A command waits for a user event until the host completes it (clCreateUserEvent, clSetUserEventStatus).";
  return {{"clEnqueueMarkerWithWaitList", 5, marker, markers},
          {"clEnqueueBarrierWithWaitList", 4, barrier, markers},
          {"clFlush", 3, flush, "A queue can be flushed at any time (clFlush)."},
          {"clFinish", 3, finish, "It returns once all of the queue's commands have ended (clFinish)."},
          {"clWaitForEvents", 4, wait, "It returns once the events' commands have ended (clWaitForEvents)."},
          {"clCreateUserEvent", 5, create_user_event, user_events, 60},
          {"clSetUserEventStatus", 8, set_user_event, user_events, 100},
          {"clSetEventCallback", 6, set_callback, callback_rule},
          {"clGetEventProfilingInfo", 4, profile,
           "Once a command of a profiling queue has ended it has four times, in order and after those of the commands "
           "that it waited for, and otherwise it has none (clGetEventProfilingInfo)."}};
}

}  // namespace gpuassay::opencl_calls
