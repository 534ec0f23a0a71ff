// The model's queues: what a command waits for, and what the host knows after it has waited.

#include <algorithm>

#include "opencl_calls/model.hpp"

namespace gpuassay::opencl_calls {
namespace {

void add_list(Arguments& arguments, const std::vector<const Event*>& list) {
  std::vector<Value> items;
  items.reserve(list.size());
  for (const Event* event : list) {
    items.emplace_back(event->handle);
  }
  arguments.emplace_back(list.size());
  arguments.push_back(list.empty() ? Argument(null) : handles("cl_event", items));
}

}  // namespace

// Its own event if the main thread has that, since a later one would hide a missing order.
const Event& Model::event_for(Index command) {
  const auto found =
      std::ranges::find_if(events, [&](const Event& one) { return one.references > 0 && up_to(one.command)[command]; });
  if (found != events.end()) return *found;
  return mark(*std::ranges::find_if(queues, [&](const Queue& one) { return one.all[command]; }));
}

std::vector<const Event*> Model::choose_wait_list(const Queue& queue) {
  std::vector<const Event*> list;
  if (choose.flag("gated", 50, gate && events[gate.value_or(0)].context == queue.context))
    list.push_back(&events[gate.value_or(0)]);
  // Waiting for a command that may have ended shows little.
  const bool is_after_held = choose.flag("after_held", 50, gate.has_value());
  for (const std::string label : {"after", "also_after"}) {
    std::vector<const Event*> found;
    std::vector<std::string> ids;
    for (const Event& event : events) {
      if (event.references == 0 || event.context != queue.context) continue;
      if (is_after_held && (!event.queue || !is_held(event.command))) continue;
      found.push_back(&event);
      ids.push_back(name_of(event.handle));
    }
    if (!choose.flag(label, is_after_held ? 80 : 30, !found.empty())) break;
    list.push_back(found[choose.pick(label + "_event", ids)]);
  }
  return list;
}

// In a queue that runs out of order, a marker or barrier with a list waits only for that (OpenCL API, Markers, Barriers
// and Waiting for Events).
Index Model::record(Queue& queue, const Enqueued& command, const Commands& after, bool has_list) {
  const bool is_barrier = command.type.number == CL_COMMAND_BARRIER;
  const bool waits_for_all = (is_barrier || command.type.number == CL_COMMAND_MARKER) && !has_list;
  Commands all = after;
  for (Index earlier = 0; waits_for_all && earlier < most_commands; ++earlier) {
    if (queue.all[earlier]) all |= up_to(earlier);
  }
  const Index added = add_command(all, command.uses);
  queue.all.set(added);
  queue.unflushed.set(added);
  if (queue.is_in_order() || is_barrier) queue.fence = up_to(added);
  return added;
}

Index Model::enqueue(Queue& queue, Enqueued command) {
  std::vector<const Event*> list = command.is_plain ? std::vector<const Event*>() : choose_wait_list(queue);
  Commands after = queue.fence;
  for (const Event* event : list) {
    after |= up_to(event->command);
  }
  const Commands rivals = conflicts(command.uses);
  for (Index rival = most_commands; rival-- > 0;) {
    if (!rivals[rival] || after[rival]) continue;
    list.push_back(&event_for(rival));
    after |= up_to(list.back()->command);
  }
  // Another queue's command need not start until that queue is flushed (clFlush).
  for (Queue& other : queues) {
    if (&other == &queue || (other.unflushed & after).none()) continue;
    other.owes_flush = true;
    if (!gate) flush(other);
  }
  const Index added = record(queue, command, after, !list.empty());
  Arguments arguments{queue.handle};
  std::ranges::move(command.arguments, std::back_inserter(arguments));
  add_list(arguments, list);
  arguments.emplace_back(null);
  if (command.is_plain || choose.flag("event", 55)) {
    Event& event = add(events, Kind::event, queue.context);
    event.command = added;
    event.queue = queue.index;
    event.type = command.type;
    arguments.back() = Out{event.handle};
  }
  if (command.result) arguments.emplace_back(StatusOut());
  if (is_held(added) && !command.is_plain) choose.words.insert("held");
  if (contexts[queue.context].references == 0 && !command.is_plain) choose.words.insert("context_released");
  emit(Call{command.function, std::move(arguments), command.result, NAMED(CL_SUCCESS)});
  if (command.is_blocking) queue.unflushed.reset();
  if (command.is_blocking && command.ends_if_blocking) settle(up_to(added));
  return added;
}

Event& Model::mark(Queue& queue) {
  enqueue(queue, {.function = "clEnqueueMarkerWithWaitList", .type = NAMED(CL_COMMAND_MARKER), .is_plain = true});
  return events.back();
}

void Model::flush(Queue& queue) {
  need(!gate);
  call("clFlush", {queue.handle});
  queue.unflushed.reset();
  queue.owes_flush = false;
}

// It flushes the queues of its events (clFlush).
void Model::wait_for(const std::vector<const Event*>& awaited) {
  need(may_wait());
  Arguments arguments;
  add_list(arguments, awaited);
  call("clWaitForEvents", arguments);
  for (const Event* event : awaited) {
    if (event->queue) queues[*event->queue].unflushed.reset();
    settle(up_to(event->command));
  }
}

void Model::wait_for_all(std::optional<Index> store) {
  Commands pending;
  if (store) pending = conflicts({{*store, true}});
  for (const Queue& queue : queues) {
    if (!store) pending |= queue.all;
  }
  for (Index command = most_commands; command-- > 0;) {
    if (pending[command] && !is_done(command)) wait_for({&event_for(command)});
  }
  settle({});
}

void Model::settle(const Commands& ended) {
  learn(ended);
  for (Queue& queue : queues) {
    queue.unflushed &= ~ended;
  }
  std::erase_if(errands, [&](const Errand& errand) {
    const bool is_due = !errand.command || is_done(*errand.command);
    if (is_due) emit(errand.await, errand.rule);
    return is_due;
  });
}

}  // namespace gpuassay::opencl_calls
